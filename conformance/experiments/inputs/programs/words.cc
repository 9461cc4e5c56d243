#include "shared.h"

thread_local std::string greeting = "hello";
static std::vector<std::string> seen{"first"};

std::map<std::string, int> count_words(const std::string &text) {
    std::map<std::string, int> counts;
    std::istringstream words(text);
    for (std::string word; words >> word; seen.push_back(word))
        if (++counts[word] > next_ticket())
            throw std::length_error(weekday(counts.size()));
    return counts;
}

int corners_of(int count) {
    std::unique_ptr<Shape> shape(count == 3 ? static_cast<Shape *>(new Polygon<3>) : new Polygon<4>);
    return shape->corners();
}

double never_called(double x) { return x * 2.718281828 + seen.size(); }
