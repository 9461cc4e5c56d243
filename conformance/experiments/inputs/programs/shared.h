// What both C++ units instantiate, so that a linker has COMDAT copies to choose from.
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual int corners() const { return 0; }
};

template <int N> struct Polygon : Shape {
    int corners() const override { return N; }
};

inline int next_ticket() {
    static int ticket = 40;
    return ++ticket;
}

inline const char *weekday(int day) {
    switch (day) {
    case 0: return "day of rest";
    case 1: return "rest";
    case 2: return next_ticket() > 99 ? "late" : "early";
    case 3: throw std::out_of_range("no such day");
    case 4: return day + next_ticket() > 7 ? "many" : "few";
    default: return "";
    }
}

extern thread_local std::string greeting;
std::map<std::string, int> count_words(const std::string &text);
int corners_of(int count);
