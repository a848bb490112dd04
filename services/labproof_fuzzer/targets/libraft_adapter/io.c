/* A node's raft_io. As with the library's own, the term and the vote are written at once, and all
 * else in the background, in order. */
#include "adapter.h"

static struct raft_configuration copy_configuration(struct raft_configuration c) {
    c.servers = duplicate(c.servers, c.n * sizeof *c.servers);
    return c;
}

static struct raft_snapshot *copy_snapshot(const struct raft_snapshot *original) {
    struct raft_snapshot *s = duplicate(original, sizeof *s);
    s->configuration = copy_configuration(s->configuration);
    s->bufs = duplicate(s->bufs, sizeof *s->bufs);
    return s;
}

static struct raft_entry *copy_entries(const struct raft_entry *original, size_t count) {
    if (count == 0) return NULL;
    struct raft_entry *entries = duplicate(original, count * sizeof *entries);
    for (size_t i = 0; i < count; i++) entries[i].batch = entries;
    return entries;
}

static struct node *node_of(struct raft_io *io) { return io->impl; }

static int enqueue(struct raft_io *io, struct job wanted) {
    struct process *p = node_of(io)->process;
    struct job *job = duplicate(&wanted, sizeof wanted);
    ENQUEUE(*(job->kind == SENT ? &p->sent : &p->disk_jobs), job);
    return 0;
}

static int io_init(struct raft_io *io, raft_id id, const char *address) { return 0; }

static int io_load(struct raft_io *io, raft_term *term, raft_id *vote,
                   struct raft_snapshot **snapshot, raft_index *start_index,
                   struct raft_entry **entries, size_t *count) {
    struct disk *d = &node_of(io)->disk;
    *term = d->term;
    *vote = d->vote;
    *snapshot = d->snapshot ? copy_snapshot(d->snapshot) : NULL;
    *start_index = d->offset + 1;
    *count = d->last - d->offset;
    *entries = copy_entries(&d->entries[*start_index], *count);
    return 0;
}

static int io_start(struct raft_io *io, unsigned ms, raft_io_tick_cb tick, raft_io_recv_cb receive) {
    node_of(io)->process->tick = tick;
    node_of(io)->process->receive = receive;
    return 0;
}

static int io_bootstrap(struct raft_io *io, const struct raft_configuration *members) {
    struct disk *d = &node_of(io)->disk;
    d->term = d->last = 1;
    d->entries[1] = (struct raft_entry){.term = 1, .type = RAFT_CHANGE};
    return raft_configuration_encode(members, &d->entries[1].buf);
}

static int io_set_term(struct raft_io *io, raft_term term) {
    node_of(io)->disk.term = term;
    node_of(io)->disk.vote = 0;
    return 0;
}

static int io_set_vote(struct raft_io *io, raft_id vote) {
    node_of(io)->disk.vote = vote;
    return 0;
}

static int io_send(struct raft_io *io, struct raft_io_send *request,
                   const struct raft_message *message, raft_io_send_cb done) {
    struct node *n = node_of(io);
    raft_id to = message->server_id;
    if (to < 1 || to > episode.nodes || !message->server_address)
        fail("panic", "a message is addressed to a server that does not exist");
    struct packet *p = allocate(sizeof *p);
    struct raft_message *m = &p->message;
    *m = *message;
    m->server_id = n->id;
    m->server_address = n->process->raft.address;
    if (m->type == RAFT_IO_APPEND_ENTRIES)
        m->append_entries.entries =
            copy_entries(m->append_entries.entries, m->append_entries.n_entries);
    if (m->type == RAFT_IO_INSTALL_SNAPSHOT)
        m->install_snapshot.conf = copy_configuration(m->install_snapshot.conf);
    p->id = ++episode.sent;
    episode.in_flight++;
    ENQUEUE(episode.links[n->id][to], p);
    if (episode.narrate) {
        begin_event("send", n->id);
        printf(",%llu,%u,", to, p->id);
        print_message(m);
        end_event();
    }
    request->cb = done;
    return done ? enqueue(io, (struct job){.kind = SENT, .request = request}) : 0;
}

static int io_append(struct raft_io *io, struct raft_io_append *request,
                     const struct raft_entry entries[], unsigned count, raft_io_append_cb done) {
    request->cb = done;
    return enqueue(io, (struct job){.kind = APPEND, .request = request, .count = count,
                                    .entries = copy_entries(entries, count)});
}

static int io_truncate(struct raft_io *io, raft_index index) {
    return enqueue(io, (struct job){.kind = TRUNCATE, .count = index});
}

static int io_snapshot_put(struct raft_io *io, unsigned trailing,
                           struct raft_io_snapshot_put *request,
                           const struct raft_snapshot *snapshot, raft_io_snapshot_put_cb done) {
    request->cb = done;
    return enqueue(io, (struct job){.kind = PUT_SNAPSHOT, .request = request, .count = trailing,
                                    .snapshot = copy_snapshot(snapshot)});
}

static int io_snapshot_get(struct raft_io *io, struct raft_io_snapshot_get *request,
                           raft_io_snapshot_get_cb done) {
    request->cb = done;
    return enqueue(io, (struct job){.kind = GET_SNAPSHOT, .request = request});
}

static raft_time io_time(struct raft_io *io) { return node_of(io)->clock; }

static int io_random(struct raft_io *io, int least, int most) {
    return least + (most - least) * node_of(io)->integer / 100 / TICK_MS * TICK_MS;
}

void plug_in(struct node *n) {
    n->process->io = (struct raft_io){
        .version = 1, .impl = n, .init = io_init, .load = io_load, .start = io_start,
        .bootstrap = io_bootstrap, .set_term = io_set_term, .set_vote = io_set_vote,
        .send = io_send, .append = io_append, .truncate = io_truncate,
        .snapshot_put = io_snapshot_put, .snapshot_get = io_snapshot_get,
        .time = io_time, .random = io_random};
}

static void put_snapshot(struct disk *d, struct raft_snapshot *s, raft_index trailing) {
    d->snapshot = s;
    if (trailing == 0 || d->last < s->index) d->offset = d->last = s->index;
    else if (s->index > d->offset + trailing) d->offset = s->index - trailing;
}

bool complete_job(struct node *n, struct job **queue) {
    struct job *job = *queue;
    struct disk *d = &n->disk;
    if (!job) return false;
    *queue = job->next;
    switch (job->kind) {
    case SENT:
        ((struct raft_io_send *)job->request)->cb(job->request, 0);
        return true;
    case APPEND:
        if (d->last + job->count >= MAX_ENTRIES) fail("error", "the log is too long");
        memcpy(&d->entries[d->last + 1], job->entries, job->count * sizeof *job->entries);
        d->last += job->count;
        report(n, false);
        ((struct raft_io_append *)job->request)->cb(job->request, 0);
        break;
    case TRUNCATE:
        if (job->count <= d->last) d->last = job->count > d->offset ? job->count - 1 : d->offset;
        break;
    case PUT_SNAPSHOT:
        put_snapshot(d, job->snapshot, job->count);
        ((struct raft_io_snapshot_put *)job->request)->cb(job->request, 0);
        break;
    case GET_SNAPSHOT:
        if (!d->snapshot) fail("panic", "a snapshot is asked for, and none was stored");
        ((struct raft_io_snapshot_get *)job->request)->cb(job->request, copy_snapshot(d->snapshot), 0);
    }
    report(n, false);
    return true;
}
