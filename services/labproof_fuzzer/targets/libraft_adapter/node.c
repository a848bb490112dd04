/* A node's state machine, and what its clients and its operator do. */
#include "adapter.h"

#include <limits.h>

static const char *addresses[] = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"};

/* The library calls a client back in the middle of a step, and its answer follows the step. */
static struct answer {
    struct answer *next;
    unsigned write, read, applied;
} *answers;

static struct process *acting(void) { return episode.node[episode.acting]->process; }

static int fsm_apply(struct raft_fsm *fsm, const struct raft_buffer *command, void **result) {
    struct process *p = fsm->data;
    if (p->applied == MAX_ENTRIES) fail("error", "the state machine is full");
    p->writes[p->applied++] = *(unsigned *)command->base;
    *result = NULL;
    return 0;
}

static int fsm_snapshot(struct raft_fsm *fsm, struct raft_buffer *buffers[], unsigned *count) {
    struct process *p = fsm->data;
    size_t size = p->applied * sizeof *p->writes;
    struct raft_buffer content = {duplicate(p->writes, size), size};
    *buffers = duplicate(&content, sizeof content);
    *count = 1;
    raft_set_snapshot_threshold(&p->raft, UINT_MAX);
    return 0;
}

static int fsm_restore(struct raft_fsm *fsm, struct raft_buffer *content) {
    struct process *p = fsm->data;
    memcpy(p->writes, content->base, content->len);
    p->applied = content->len / sizeof *p->writes;
    return 0;
}

static void answer(struct answer *a, int status) {
    a->applied = acting()->applied;
    if (status == 0) ENQUEUE(answers, a);
}

static void on_applied(struct raft_apply *r, int status, void *result) { answer(r->data, status); }
static void on_barrier(struct raft_barrier *r, int status) { answer(r->data, status); }
static void on_added(struct raft_change *r, int status) { acting()->added = status == 0; }

void start(struct node *n) {
    struct process *p = n->process = allocate(sizeof *p);
    struct raft *r = &p->raft;
    answers = NULL;
    plug_in(n);
    p->fsm = (struct raft_fsm){
        .version = 1, .data = p, .apply = fsm_apply, .snapshot = fsm_snapshot, .restore = fsm_restore};
    if (raft_init(r, &p->io, &p->fsm, n->id, addresses[n->id])) fail("error", raft_errmsg(r));
    raft_set_heartbeat_timeout(r, TICK_MS);
    raft_set_election_timeout(r, ELECTION_TICKS * TICK_MS);
    raft_set_install_snapshot_timeout(r, 2 * ELECTION_TICKS * TICK_MS);
    raft_set_max_catch_up_round_duration(r, 4 * ELECTION_TICKS * TICK_MS);
    raft_set_snapshot_threshold(r, UINT_MAX);
    raft_set_pre_vote(r, episode.pre_vote);
    if (n->disk.term == 0) {
        struct raft_configuration members;
        raft_configuration_init(&members);
        for (raft_id id = 1; id <= episode.nodes; id++)
            raft_configuration_add(&members, id, addresses[id], RAFT_VOTER);
        if (raft_bootstrap(r, &members)) fail("error", raft_errmsg(r));
    }
    if (raft_start(r)) fail("panic", "raft_start fails on what the library has stored");
    settle(n);
}

/* A server joins as a spare, and is given its role once that is committed. */
static void give_role(struct process *p, raft_id id, int role) {
    struct raft_change *change = allocate(sizeof *change);
    if (raft_add(&p->raft, change, id, addresses[id], on_added) == 0) {
        p->promotee = id;
        p->role = role;
    } else {
        raft_assign(&p->raft, change, id, role, NULL);
    }
}

static bool has_other_voter(const struct raft_configuration *c, raft_id id) {
    for (unsigned i = 0; i < c->n; i++)
        if (c->servers[i].id != id && c->servers[i].role == RAFT_VOTER) return true;
    return false;
}

static void ask(struct process *p, const char *kind, int member) {
    struct raft *r = &p->raft;
    if (!strcmp(kind, "request")) {
        struct raft_apply *request = allocate(sizeof *request);
        unsigned command[2] = {episode.writes}; /* an entry is a multiple of 8 bytes */
        request->data = duplicate(&(struct answer){.write = episode.writes}, sizeof *answers);
        raft_apply(r, request, &(struct raft_buffer){duplicate(command, 8), 8}, 1, on_applied);
    } else if (!strcmp(kind, "read")) {
        struct raft_barrier *request = allocate(sizeof *request);
        request->data = duplicate(&(struct answer){.read = episode.op}, sizeof *answers);
        raft_barrier(r, request, on_barrier);
    } else if (!strcmp(kind, "transfer")) {
        raft_transfer(r, allocate(sizeof(struct raft_transfer)), member, NULL);
    } else if (!strcmp(kind, "add")) {
        give_role(p, member, RAFT_VOTER);
    } else if (!strcmp(kind, "learner") && has_other_voter(&r->configuration, member)) {
        give_role(p, member, RAFT_STANDBY);
    } else if (!strcmp(kind, "remove") && has_other_voter(&r->configuration, member)) {
        raft_remove(r, allocate(sizeof(struct raft_change)), member, NULL);
    }
}

void act(struct node *n, const char *kind, int value) {
    struct process *p = n->process;
    if (!strcmp(kind, "crash")) {
        report(n, true);
        n->process = NULL;
        return;
    }
    if (!strcmp(kind, "tick")) {
        while (value--) {
            n->clock += TICK_MS;
            p->tick(&p->io);
            settle(n);
        }
    } else if (!strcmp(kind, "snapshot")) { /* it is taken when the next entry is applied */
        raft_set_snapshot_threshold(&p->raft, 1);
        raft_set_snapshot_trailing(&p->raft, value + 1);
    } else if (!strcmp(kind, "stall")) {
        p->stalled = true;
    } else if (!strcmp(kind, "sync") || !strcmp(kind, "resume")) {
        bool resumes = !strcmp(kind, "resume");
        while ((resumes || value--) && complete_job(n, &p->disk_jobs)) settle(n);
        p->stalled &= !resumes;
    } else {
        ask(p, kind, value);
    }
    settle(n);
}

static void tell_clients(struct node *n) {
    for (; answers; answers = answers->next) {
        begin_event(answers->read ? "answer" : "ack", n->id);
        printf(",%u", answers->read ? answers->read : answers->write);
        if (answers->read) print_numbers(n->process->writes, answers->applied);
        end_event();
    }
}

void settle(struct node *n) {
    struct process *p = n->process;
    report(n, false);
    do {
        tell_clients(n);
        if (p->added) {
            p->added = false;
            raft_assign(&p->raft, allocate(sizeof(struct raft_change)), p->promotee, p->role, NULL);
            report(n, false);
        }
    } while (complete_job(n, &p->sent) || (!p->stalled && complete_job(n, &p->disk_jobs)));
}
