/* The fuzz target for libraft. All memory comes from an arena that lasts one episode, so nothing
 * is ever freed, and a crash is simply a node that is never called again. */
#ifndef ADAPTER_H
#define ADAPTER_H

#include <raft.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NODES = 9, MAX_ENTRIES = 2048, ELECTION_TICKS = 5, TICK_MS = 100 };

enum report { MEMBERS, DISK, STATE, LOG, APPLIED, REPORTS };

struct packet {
    struct packet *next;
    unsigned id;
    struct raft_message message;
};

/* Something that the library has asked for, and is told of later. */
struct job {
    struct job *next;
    enum { SENT, APPEND, TRUNCATE, PUT_SNAPSHOT, GET_SNAPSHOT } kind;
    void *request;
    struct raft_entry *entries;
    raft_index count; /* of the entries to append or to keep, or where to truncate */
    struct raft_snapshot *snapshot;
};

struct disk {
    raft_term term;
    raft_id vote;
    raft_index offset, last;
    struct raft_snapshot *snapshot;
    struct raft_entry entries[MAX_ENTRIES]; /* by index */
};

/* What a crash loses. */
struct process {
    struct raft raft;
    struct raft_io io;
    struct raft_fsm fsm;
    raft_io_tick_cb tick;
    raft_io_recv_cb receive;
    struct job *sent, *disk_jobs;
    bool stalled;
    raft_id promotee; /* who gets `role` once it has been added */
    int role;
    bool added;
    unsigned applied, writes[MAX_ENTRIES];
    unsigned long long reported[REPORTS]; /* digests of what was last reported */
};

struct node {
    raft_id id;
    int integer;
    raft_time clock;
    struct process *process; /* NULL while it is down */
    struct disk disk;
};

struct episode {
    unsigned nodes, op, acting, sent, in_flight, writes;
    bool narrate, pre_vote;
    struct node *node[MAX_NODES + 1];
    struct packet *links[MAX_NODES + 1][MAX_NODES + 1];
};
extern struct episode episode;

#define ENQUEUE(queue, item)                                                                       \
    do {                                                                                           \
        __typeof__(item) *end = &(queue);                                                          \
        while (*end) end = &(*end)->next;                                                          \
        *end = (item);                                                                             \
    } while (0)

/* main.c */
void *allocate(size_t size);
void *duplicate(const void *data, size_t size);
void begin_event(const char *kind, raft_id node);
void end_event(void);
_Noreturn void fail(const char *kind, const char *text);

/* io.c */
void plug_in(struct node *n);
bool complete_job(struct node *n, struct job **queue);

/* node.c */
void start(struct node *n);
void act(struct node *n, const char *kind, int value);
void settle(struct node *n);

/* report.c */
void report(struct node *n, bool down);
void print_numbers(const unsigned *numbers, unsigned count);
void print_message(const struct raft_message *m);

#endif
