#include "split/input/decompress.h"

#include "base/file.h"
#include "base/number.h"

#include <inttypes.h>
#include <unistd.h>

enum { READ_SIZE = 256 << 10 };

static bool is_compressed_file(const struct input *input)
{
	return decompress_recognises(input->head, input->head_size);
}

static struct decompressor *decompressor_for(const struct input *input)
{
	return decompressor_new(magic_of(input->head, input->head_size),
				DECOMPRESSED_FILE_LIMIT + input->size * DECOMPRESSED_RATIO_LIMIT);
}

static int read_packed(const struct input *input, uint64_t offset, struct buffer *packed,
		       struct cursor *in, struct error *error)
{
	uint8_t *bytes = buffer_reserve(packed, READ_SIZE);

	*in = (struct cursor){bytes, min_u64(input->size - offset, READ_SIZE), false};
	return input_read(input, offset, bytes, in->left, error);
}

bool decompress_recognise(const struct input *input, bool (*test)(const uint8_t *, size_t))
{
	struct decompressor *decompressor;
	struct buffer packed = {0};
	struct buffer head = {0};
	struct error ignored;
	struct cursor in;
	bool found;

	if (!is_compressed_file(input))
		return test(input->head, input->head_size);
	decompressor = decompressor_for(input);
	if (!read_packed(input, 0, &packed, &in, &ignored))
		while (head.size < INPUT_HEAD_SIZE &&
		       decompressor_step(decompressor, &in, &head, &ignored) > 0)
			continue;
	found = head.size && test(head.bytes, min_u64(head.size, INPUT_HEAD_SIZE));
	decompressor_free(decompressor);
	buffer_free(&packed);
	buffer_free(&head);
	return found;
}

/* Writes out all that `in` holds. */
static int drain(struct decompressor *decompressor, struct cursor *in, struct file_extent *copy,
		 struct buffer *plain, struct error *error)
{
	int status;

	while ((status = decompressor_step(decompressor, in, plain, error)) > 0) {
		if (file_write_all(copy->fd, plain->bytes, plain->size))
			return error_errno(error, "cannot write a temporary file (set TMPDIR)");
		copy->size += plain->size;
		plain->size = 0;
	}
	return status;
}

static int copy_plain(const struct input *input, struct file_extent *copy, struct error *error)
{
	struct decompressor *decompressor = decompressor_for(input);
	struct buffer packed = {0};
	struct buffer plain = {0};
	uint64_t offset = 0;
	int result = 0;

	for (struct cursor in; !result && offset < input->size;
	     offset += (size_t)(in.at - packed.bytes))
		result = read_packed(input, offset, &packed, &in, error) ||
			 drain(decompressor, &in, copy, &plain, error);
	result = result || decompressor_check_end(decompressor, error);
	decompressor_free(decompressor);
	buffer_free(&packed);
	buffer_free(&plain);
	return result ? error_prefix(error, "%s: byte %" PRIu64, input->name, offset) : 0;
}

int decompress_input(struct input *input, struct error *error)
{
	struct file_extent copy = {0};

	if (!is_compressed_file(input))
		return 0;
	copy.fd = file_temporary(error);
	if (copy.fd < 0)
		return -1;
	if (copy_plain(input, &copy, error)) {
		close(copy.fd);
		return -1;
	}
	close(input->fd);
	input->fd = copy.fd;
	input->size = copy.size;
	input->head_size = min_u64(copy.size, sizeof input->head);
	memset(input->head, 0, sizeof input->head);
	return input_read(input, 0, input->head, input->head_size, error);
}
