#include "shared.h"
#include <iostream>
#include <regex>
#include <thread>

extern "C" int features(int);

int main(int argc, char **) {
    int total = features(argc);
    std::thread worker([&] { total += (greeting += " there").size(); });
    worker.join();
    for (auto &[word, count] : count_words("a b a"))
        total += count * std::regex_match(word, std::regex("[a-c]+"));
    try {
        std::cout << weekday(argc + 2);
    } catch (const std::exception &error) {
        std::cout << error.what() << ' ' << total + corners_of(3) + Polygon<4>().corners() << '\n';
    }
}
