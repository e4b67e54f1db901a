/* A QEMU plugin that encodes what an AArch64 program executes as ETMv4 packets, and counts the
 * same execution directly. This file follows its threads, forks and execs. */
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "log.h"
#include "maps.h"
#include "qemu.h"
#include "thread.h"

EXPORTED int qemu_plugin_version = 1;

enum { SYS_EXIT = 93, SYS_TGKILL = 131, SYS_SIGRETURN = 139, SYS_MUNMAP = 215, SYS_CLONE = 220 };
enum { SYS_EXECVE = 221, SYS_MMAP = 222 };
enum { MAX_THREADS = 256, MAX_ARGUMENTS = 256 };
enum { READS_AND_WRITES = 3 };
enum { TID_STEP = 10000 }; /* keeps new tasks clear of the pids of other commands */

static struct settings settings;
static uint64_t first_pid, pid;
static char root[PATH_MAX], plugin_path[PATH_MAX], plugin_arguments[4 * PATH_MAX];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread *threads[MAX_THREADS]; /* by vCPU; NULL once it is no longer traced */
static unsigned thread_count;
static _Thread_local uint32_t child_tid; /* of the clone in progress */

static void start_thread(unsigned vcpu, uint32_t tid, enum shadow_root stack_root)
{
	if (vcpu >= MAX_THREADS)
		die("too many threads");
	threads[vcpu] = thread_new(&settings, tid, stack_root);
	thread_count++;
}

static void end_thread(unsigned vcpu)
{
	thread_flush(threads[vcpu]);
	log_bytes(LOG_EXIT, threads[vcpu]->encoder.tid, NULL, 0);
	threads[vcpu] = NULL;
	thread_count--;
}

/* QEMU calls this in the parent's thread. */
static void on_new_vcpu(uint64_t id, unsigned vcpu)
{
	(void)id;
	pthread_mutex_lock(&lock);
	if (vcpu == 0 && !child_tid)
		start_thread(vcpu, pid, ROOT_ENTRY_POINT);
	else if (child_tid)
		start_thread(vcpu, child_tid, ROOT_UNKNOWN);
	pthread_mutex_unlock(&lock);
}

static void on_exit_group(uint64_t id, void *data)
{
	(void)id, (void)data;
	for (unsigned vcpu = MAX_THREADS; vcpu-- > 0;)
		if (threads[vcpu])
			end_thread(vcpu);
}

/* QEMU would die of the signal without telling the plugin. */
static void end_by_abort(void)
{
	on_exit_group(0, NULL);
	_exit(0);
}

static void stop_at_limit(unsigned vcpu)
{
	pthread_mutex_lock(&lock);
	end_thread(vcpu);
	if (thread_count == 0)
		_exit(0);
	pthread_mutex_unlock(&lock);
}

/* This plugin interface gives no registers. But on an x86-64 host translated code keeps the
 * guest's state in RBP, which is this function's saved frame pointer, and X0 lies 64 bytes into
 * that state. thread.c checks the result at every call. */
static void on_block(unsigned vcpu, void *block)
{
	const uint64_t *state = *(const uint64_t **)__builtin_frame_address(0);
	struct thread *thread = threads[vcpu];

	if (!thread)
		return;
	thread_enter(thread, block, state + 8);
	if (thread->at_limit)
		stop_at_limit(vcpu);
}

static void on_access(unsigned vcpu, uint32_t info, uint64_t address, void *index)
{
	if (threads[vcpu])
		sampler_access(threads[vcpu]->sampler, (size_t)index, address,
			       qemu_plugin_mem_is_store(info));
}

static void on_translation(uint64_t id, void *tb)
{
	size_t count = qemu_plugin_tb_n_insns(tb);
	char *host = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(tb, 0));
	struct block *block =
		allocate(1, sizeof *block + (count + 1) * sizeof *block->cycles_before);
	uint32_t opcode = 0;

	(void)id;
	block->start = qemu_plugin_tb_vaddr(tb);
	block->last = block->start + 4 * (count - 1);
	pthread_mutex_lock(&lock);
	block->place = maps_locate(pid, block->start, host);
	pthread_mutex_unlock(&lock);
	for (size_t i = 0; i < count; i++) {
		memcpy(&opcode, qemu_plugin_insn_data(qemu_plugin_tb_get_insn(tb, i)),
		       sizeof opcode);
		block->cycles_before[i + 1] = block->cycles_before[i] + cycles_of_opcode(opcode);
		if (settings.sample_kind == SAMPLE_SPE)
			qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(tb, i), on_access,
							 0, READS_AND_WRITES, (void *)i);
	}
	block_classify(block, opcode);
	qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block, 0, block);
}

static void announce_child(struct thread *parent, uint64_t flags)
{
	encoder_close_slice(&parent->encoder);
	child_tid = first_pid + TID_STEP * log_next_task_number();
	log_text(LOG_FORK, child_tid, "%" PRIu64 " %" PRIu32,
		 flags & CLONE_THREAD ? pid : child_tid, parent->encoder.tid);
}

/* The host cannot run an AArch64 file, so the process becomes another QEMU, with this plugin. */
static void exec_under_qemu(struct thread *thread, const char *path, const uint64_t *guest_argv)
{
	char program[2 * PATH_MAX], plugin[6 * PATH_MAX];
	char *argv[MAX_ARGUMENTS] = {"qemu-aarch64", "-L", root, "-plugin", plugin, program};
	size_t count = 6;

	snprintf(program, sizeof program, "%s%s", root, path);
	snprintf(plugin, sizeof plugin, "%s%s,pid=%" PRIu64, plugin_path, plugin_arguments, pid);
	if (thread_count > 1 || access(program, X_OK))
		die("exec needs a single thread, and a program inside the root");
	for (size_t i = 1; guest_argv[0] && guest_argv[i] && count < MAX_ARGUMENTS - 1; i++)
		argv[count++] = maps_host_address(guest_argv[i]);
	thread_flush(thread);
	log_text(LOG_EXEC, pid, "%s", path);
	execvp(argv[0], argv);
	die("cannot run qemu-aarch64");
}

static void follow_syscall(unsigned vcpu, int64_t number, const uint64_t *arguments)
{
	struct thread *thread = threads[vcpu];
	bool unmaps = number == SYS_MUNMAP || (number == SYS_MMAP && arguments[3] & MAP_FIXED);

	thread->leaves_handler = number == SYS_SIGRETURN;
	if (unmaps && maps_forget(arguments[0], arguments[1]))
		encoder_close_slice(&thread->encoder);
	else if (number == SYS_CLONE)
		announce_child(thread, arguments[0]);
	else if (number == SYS_EXIT)
		end_thread(vcpu);
	else if (number == SYS_TGKILL && arguments[2] == SIGABRT)
		end_by_abort();
	else if (number == SYS_EXECVE)
		exec_under_qemu(thread, maps_host_address(arguments[0]),
				maps_host_address(arguments[1]));
}

static void on_syscall(uint64_t id, unsigned vcpu, int64_t number, uint64_t x0, uint64_t x1,
		       uint64_t x2, uint64_t x3, uint64_t x4, uint64_t x5, uint64_t x6, uint64_t x7)
{
	(void)id;
	child_tid = 0;
	if (!threads[vcpu])
		return;
	pthread_mutex_lock(&lock);
	follow_syscall(vcpu, number, (uint64_t[]){x0, x1, x2, x3, x4, x5, x6, x7});
	pthread_mutex_unlock(&lock);
}

/* A forked child has one thread, which starts with its parent's stack, no trace and no counts. */
static void on_syscall_return(uint64_t id, unsigned vcpu, int64_t number, int64_t result)
{
	const struct thread *parent = threads[vcpu];

	(void)id;
	if (number != SYS_CLONE || result != 0)
		return;
	pthread_mutex_init(&lock, NULL);
	memset(threads, 0, sizeof threads);
	thread_count = 0;
	pid = child_tid;
	if (child_tid)
		start_thread(vcpu, child_tid, ROOT_UNKNOWN);
	if (child_tid && parent->shadow)
		shadow_inherit(threads[vcpu]->shadow, parent->shadow);
}

/* Each is NAME=VALUE, and the last of a name wins. */
static void read_arguments(int argc, char **argv)
{
	char stem[PATH_MAX] = "";

	for (int i = 0; i < argc; i++) {
		size_t used = strlen(plugin_arguments);

		snprintf(plugin_arguments + used, sizeof plugin_arguments - used, ",%s", argv[i]);
		sscanf(argv[i], "first_pid=%" SCNu64, &first_pid);
		sscanf(argv[i], "pid=%" SCNu64, &pid);
		sscanf(argv[i], "limit=%" SCNu64, &settings.limit);
		sscanf(argv[i], "slice=%" SCNu64, &settings.slice);
		sscanf(argv[i], "interrupt_period=%" SCNu64, &settings.interrupt_period);
		sscanf(argv[i], "return_stack=%" SCNu64, &settings.return_stack);
		sscanf(argv[i], "stacks=%" SCNu64, &settings.stacks);
		sscanf(argv[i], "dense_timestamps=%" SCNu64, &settings.dense_timestamps);
		sscanf(argv[i], "cycle_threshold=%" SCNu64, &settings.cycle_threshold);
		sscanf(argv[i], "sample_kind=%" SCNu64, &settings.sample_kind);
		sscanf(argv[i], "sample_period=%" SCNu64, &settings.sample_period);
		sscanf(argv[i], "root=%4095[^\n]", root);
		sscanf(argv[i], "self=%4095[^\n]", plugin_path);
		sscanf(argv[i], "log=%4095[^\n]", stem);
	}
	log_open(stem);
}

EXPORTED int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	(void)info;
	read_arguments(argc, argv);
	qemu_plugin_register_vcpu_init_cb(id, on_new_vcpu);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
	qemu_plugin_register_vcpu_syscall_ret_cb(id, on_syscall_return);
	qemu_plugin_register_atexit_cb(id, on_exit_group, NULL);
	return 0;
}
