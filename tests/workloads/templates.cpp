// templates SECONDS: spends that much CPU time deep in the standard library's templates. Built with
// -O2 -g, most of its frames are inlined ones, and it has megabytes of DWARF.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <map>
#include <numeric>
#include <regex>
#include <sstream>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#ifndef KINDS
#define KINDS 12
#endif

template <int Kind> struct Word {
    std::string text;

    bool operator<(const Word &other) const
    {
        return text < other.text;
    }
};

template <int Kind> using Token = std::variant<long, double, Word<Kind>>;

template <int Kind> std::vector<Token<Kind>> scan(const std::string &text)
{
    static const std::regex pattern("([0-9]+\\.[0-9]+)|([0-9]+)|[a-z]+");
    std::vector<Token<Kind>> tokens;
    for (std::sregex_iterator match(text.begin(), text.end(), pattern), end; match != end; ++match)
        if ((*match)[1].matched)
            tokens.emplace_back(std::stod(match->str()));
        else if ((*match)[2].matched)
            tokens.emplace_back(std::stol(match->str()));
        else
            tokens.emplace_back(Word<Kind>{match->str()});
    return tokens;
}

template <int Kind> std::ostream &operator<<(std::ostream &stream, const Word<Kind> &word)
{
    return stream << word.text;
}

template <int Kind> size_t concordance(const std::string &text)
{
    std::vector<Token<Kind>> tokens = scan<Kind>(text);
    std::map<Token<Kind>, std::vector<size_t>> places;
    for (size_t index = 0; index < tokens.size(); index++)
        places[tokens[index]].push_back(index);

    std::vector<std::tuple<size_t, Token<Kind>>> ranking;
    for (const auto &[token, found] : places)
        ranking.emplace_back(std::accumulate(found.begin(), found.end(), size_t{Kind}), token);
    std::sort(ranking.begin(), ranking.end());
    std::stable_sort(tokens.begin(), tokens.end());

    std::unordered_map<std::string, Token<Kind>> spellings;
    for (const auto &[rank, token] : ranking) {
        std::ostringstream spelling;
        std::visit([&spelling](const auto &value) { spelling << value; }, token);
        spellings.emplace(spelling.str(), token);
    }
    return spellings.size();
}

template <int... Kinds>
std::vector<std::function<size_t(const std::string &)>> jobs(std::integer_sequence<int, Kinds...>)
{
    return {concordance<Kinds>...};
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    std::ostringstream text;
    for (int index = 0; index < 300; index++)
        text << index * 7919 % 1000 << ' ' << index * 0.37 << ' '
             << std::string(1 + index % 7, static_cast<char>('a' + index % 26)) << ' ';

    size_t total = 0;
    while (std::clock() < std::atof(argv[1]) * CLOCKS_PER_SEC)
        for (const auto &job : jobs(std::make_integer_sequence<int, KINDS>()))
            total += job(text.str());
    return total == 0;
}
