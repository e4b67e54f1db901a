// usage: containers SECONDS
// Spends that much CPU time in the standard library's templates, for deep stacks with long names.
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

using Index = std::map<std::string, std::vector<int>>;

static Index index_keys(const std::regex &pattern, int round)
{
	Index index;

	for (int i = 0; i < 200; i++) {
		std::ostringstream key;
		std::smatch match;

		key << "key" << i * round % 977 << "-xyyx";
		std::string text = key.str();
		if (std::regex_search(text, match, pattern))
			index[match[2]].push_back(i);
	}
	return index;
}

static size_t count_lengths(const Index &index)
{
	std::unordered_map<size_t, std::vector<std::string>> by_length;

	for (const auto &[key, places] : index)
		by_length[key.size() + places.size()].push_back(key);
	for (auto &[length, keys] : by_length)
		std::stable_sort(keys.rbegin(), keys.rend());
	return by_length.size();
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? atof(argv[1]) : 1;
	size_t sum = 0;

	for (int round = 1; clock() < seconds * CLOCKS_PER_SEC; round++)
		sum += count_lengths(
			index_keys(std::regex("([a-z]+)([0-9]*)-(x|y)+"), round % 9999));
	return sum == 0;
}
