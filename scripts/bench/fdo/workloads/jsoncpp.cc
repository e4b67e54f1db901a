/* Parses a document, walks it, writes it out and parses that again. */
#include "file.h"

/* The library is part of this unit, as its own amalgamation has it. */
#include <json_reader.cpp>
#include <json_value.cpp>
#include <json_writer.cpp>

static Json::Value parse(const std::string &text)
{
	std::unique_ptr<Json::CharReader> reader(Json::CharReaderBuilder().newCharReader());
	Json::Value value;

	if (!reader->parse(text.data(), text.data() + text.size(), &value, nullptr))
		exit(EXIT_FAILURE);
	return value;
}

static size_t count_values(const Json::Value &value)
{
	size_t count = 1;

	for (const Json::Value &member : value)
		count += count_values(member);
	return count;
}

int main(int argc, char **argv)
{
	size_t size;
	Json::Value document = parse(read_file(argv[argc - 1], &size));
	std::string written = Json::writeString(Json::StreamWriterBuilder(), document);

	printf("%zu %zu %d\n", count_values(document), written.size(), parse(written) == document);
}
