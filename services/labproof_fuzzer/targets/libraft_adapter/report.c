/* Reads a node's state out of the library, and reports what has changed. */
#include "adapter.h"

/* From 0.16 the log is private, and `struct raft` holds a pointer to it. */
#ifdef LOG_HEADER
#include LOG_HEADER
#endif
#define LOG_OF(r) _Generic((r)->log, struct raft_log *: (r)->log, default: &(r)->log)

static unsigned long long mix(unsigned long long digest, unsigned long long value) {
    digest = (digest + value + 1) * 0x9e3779b97f4a7c15ULL;
    return digest ^ digest >> 29;
}

static bool is_news(struct process *p, enum report what, unsigned long long digest) {
    bool differs = p->reported[what] != digest;
    p->reported[what] = digest;
    return differs;
}

static size_t length_of(const struct raft_log *log) {
    return log->back >= log->front ? log->back - log->front : log->size - log->front + log->back;
}

static const struct raft_entry *entry_at(const struct raft_log *log, size_t at) {
    return &log->entries[(log->front + at) % log->size];
}

static unsigned write_in(const struct raft_entry *entry) {
    return entry->type == RAFT_COMMAND ? *(unsigned *)entry->buf.base : 0;
}

void print_numbers(const unsigned *numbers, unsigned count) {
    fputs(",[", stdout);
    for (unsigned i = 0; i < count; i++) printf(i ? ",%u" : "%u", numbers[i]);
    putchar(']');
}

static void report_members(struct node *n) {
    const struct raft_configuration *c = &n->process->raft.configuration;
    unsigned voters[MAX_NODES], learners[MAX_NODES], voting = 0, learning = 0;
    unsigned long long digest = 1;
    for (unsigned i = 0; i < c->n && i < MAX_NODES; i++) {
        if (c->servers[i].role == RAFT_VOTER) voters[voting++] = c->servers[i].id;
        if (c->servers[i].role == RAFT_STANDBY) learners[learning++] = c->servers[i].id;
        digest = mix(mix(digest, c->servers[i].id), c->servers[i].role);
    }
    if (!is_news(n->process, MEMBERS, digest)) return;
    begin_event("members", n->id);
    print_numbers(voters, voting);
    print_numbers(NULL, 0);
    print_numbers(learners, learning);
    end_event();
}

static void report_disk(struct node *n, const struct raft_log *log) {
    struct disk *d = &n->disk;
    if (!n->process->stalled) {
        if (!is_news(n->process, DISK, 0)) return;
        begin_event("disk", n->id);
        fputs(",null", stdout);
    } else {
        raft_index stored = log->offset + length_of(log);
        while (stored > d->offset && (stored > d->last || stored <= log->offset ||
               d->entries[stored].term != entry_at(log, stored - log->offset - 1)->term))
            stored--;
        if (!is_news(n->process, DISK, mix(mix(mix(0, d->term), d->vote), stored))) return;
        begin_event("disk", n->id);
        printf(",[%llu,%llu,%llu]", d->term, d->vote, stored);
    }
    end_event();
}

static const char *role_of(const struct raft *r) {
    if (r->state == RAFT_UNAVAILABLE) fail("panic", "the library has shut the node down");
    if (r->state == RAFT_CANDIDATE)
        return r->candidate_state.in_pre_vote ? "pre-candidate" : "candidate";
    return r->state == RAFT_LEADER ? "leader" : "follower";
}

static void report_state(struct node *n, const struct raft_log *log, bool down) {
    struct raft *r = &n->process->raft;
    const char *role = down ? "down" : role_of(r);
    size_t length = length_of(log);
    unsigned long long digest = mix(0, log->offset);
    for (size_t i = 0; i < length; i++)
        digest = mix(mix(digest, entry_at(log, i)->term), write_in(entry_at(log, i)));
    bool with_log = is_news(n->process, LOG, digest);
    digest = mix(mix(mix(mix(digest, role[0]), r->current_term), r->voted_for), r->commit_index);
    if (!is_news(n->process, STATE, digest)) return;
    begin_event("state", n->id);
    printf(",\"%s\",%llu,%llu,%llu,%s", role, r->current_term, r->voted_for, r->commit_index,
           with_log ? "[" : "null");
    for (size_t i = 0; with_log && i < length; i++)
        printf(i ? ",[%llu,%u]" : "[%llu,%u]", entry_at(log, i)->term, write_in(entry_at(log, i)));
    printf("%s,%u,%llu", with_log ? "]" : "", episode.in_flight, log->offset);
    end_event();
}

void report(struct node *n, bool down) {
    struct process *p = n->process;
    report_members(n);
    report_disk(n, LOG_OF(&p->raft));
    report_state(n, LOG_OF(&p->raft), down);
    if (is_news(p, APPLIED, mix(mix(0, p->raft.last_applied), p->applied))) {
        begin_event("applied", n->id);
        printf(",%llu", p->raft.last_applied);
        print_numbers(p->writes, p->applied);
        end_event();
    }
}

void print_message(const struct raft_message *m) {
    const struct raft_append_entries *append = &m->append_entries;
    const struct raft_append_entries_result *result = &m->append_entries_result;
    const struct raft_request_vote *request = &m->request_vote;
    switch (m->type) {
    case RAFT_IO_APPEND_ENTRIES:
        printf("\"AppendEntries term=%llu index=%llu logTerm=%llu commit=%llu entries=%u\"",
               append->term, append->prev_log_index, append->prev_log_term, append->leader_commit,
               append->n_entries);
        break;
    case RAFT_IO_APPEND_ENTRIES_RESULT:
        printf("\"AppendEntriesResult term=%llu rejected=%llu last=%llu\"", result->term,
               result->rejected, result->last_log_index);
        break;
    case RAFT_IO_REQUEST_VOTE:
        printf("\"RequestVote term=%llu index=%llu logTerm=%llu%s\"", request->term,
               request->last_log_index, request->last_log_term, request->pre_vote ? " pre-vote" : "");
        break;
    case RAFT_IO_REQUEST_VOTE_RESULT:
        printf("\"RequestVoteResult term=%llu %s\"", m->request_vote_result.term,
               m->request_vote_result.vote_granted ? "granted" : "refused");
        break;
    case RAFT_IO_INSTALL_SNAPSHOT:
        printf("\"InstallSnapshot term=%llu index=%llu\"", m->install_snapshot.term,
               m->install_snapshot.last_index);
        break;
    default:
        printf("\"TimeoutNow term=%llu\"", m->timeout_now.term);
    }
}
