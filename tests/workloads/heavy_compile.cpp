// Keeps an optimising compiler busy for some seconds with the standard library's templates.
#include <algorithm>
#include <functional>
#include <map>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

template <int Kind> struct Record {
    std::string name;
    int count;

    bool operator<(const Record &other) const
    {
        return std::tie(count, name) < std::tie(other.count, other.name);
    }
};

template <int Kind> std::string tabulate(const std::string &text)
{
    static const std::regex word("[a-z]+");
    std::unordered_map<std::string, Record<Kind>> counts;
    for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match) {
        Record<Kind> &record = counts[match->str()];
        record.name = match->str();
        record.count += Kind + 1;
    }
    std::vector<Record<Kind>> records;
    for (const auto &entry : counts)
        records.push_back(entry.second);
    std::stable_sort(records.begin(), records.end());

    std::ostringstream table;
    for (const auto &record : std::set<Record<Kind>>(records.begin(), records.end()))
        table << record.name << ' ' << record.count << '\n';
    return table.str();
}

template <int... Kinds>
std::string tabulate_all(const std::string &text, std::integer_sequence<int, Kinds...>)
{
    return (tabulate<Kinds>(text) + ...);
}

std::string tables(const std::string &text)
{
    return tabulate_all(text, std::make_integer_sequence<int, 4>());
}
