# For tests whose input is protobuf, written as text in the project's own schemas.

# encode FOLDER/NAME.proto MESSAGE: from standard input to standard output.
encode() {
	protoc --proto_path="$ROOT/lib" --encode="$2" "$1"
}

# quoted: standard input as a string of protobuf's text format.
quoted() {
	printf '"%s"' "$(od -An -v -to1 | tr -d '\n' | tr ' ' '\134')"
}
