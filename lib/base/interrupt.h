/* Ctrl-C reaches every process of a pipeline at once. A recorder then writes what it still has and
 * closes its pipe, so the stages after it must outlive the first SIGINT to give a profile. */
#ifndef BASE_INTERRUPT_H
#define BASE_INTERRUPT_H

/* From now on the first SIGINT is only noted, and the second ends the program.
 * If SIGINT is ignored, it stays so. The first writes `notice`, unless that is NULL, to stderr. */
void interrupt_defer(const char *notice);

/* From now on any SIGINT ends the program, and one that was deferred does so at once. */
void interrupt_allow(void);

#endif
