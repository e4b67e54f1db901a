/* Parses a document, copies it, prints the copy and parses that again. */
#include "file.h"

#include <tinyxml2.h>

using namespace tinyxml2;

static size_t count_ids(const XMLElement *element)
{
	size_t count = 0;

	for (; element; element = element->NextSiblingElement())
		count += !!element->Attribute("id") + count_ids(element->FirstChildElement());
	return count;
}

int main(int argc, char **argv)
{
	XMLDocument document, copy;
	XMLPrinter printer;
	size_t size;

	if (document.Parse(read_file(argv[argc - 1], &size)))
		return EXIT_FAILURE;
	document.DeepCopy(&copy);
	copy.Print(&printer);
	if (document.Parse(printer.CStr()))
		return EXIT_FAILURE;
	printf("%zu %d\n", count_ids(document.RootElement()), printer.CStrSize());
}
