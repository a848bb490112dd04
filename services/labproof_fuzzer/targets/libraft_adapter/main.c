/* The protocol, the links and the arena. */
#include "adapter.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>

enum { ARENA_BYTES = 256 << 20, ALIGNMENT = 16, STACK_DEPTH = 12 };

struct episode episode;
static char *arena;
static size_t used;
static bool has_events;
static sigjmp_buf abandon;

void *allocate(size_t size) {
    size_t room = ALIGNMENT + (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > ARENA_BYTES || used + room > ARENA_BYTES) fail("error", "the arena is full");
    char *block = memset(arena + used, 0, room);
    used += room;
    *(size_t *)block = size;
    return block + ALIGNMENT;
}

void *duplicate(const void *data, size_t size) { return memcpy(allocate(size), data, size); }

static void *heap_malloc(void *data, size_t size) { return allocate(size); }
static void *heap_calloc(void *data, size_t count, size_t size) { return allocate(count * size); }
static void heap_free(void *data, void *block) {}
static void *heap_realloc(void *data, void *block, size_t size) {
    size_t old = block ? *(size_t *)((char *)block - ALIGNMENT) : 0;
    return old ? memcpy(allocate(size), block, old < size ? old : size) : allocate(size);
}

void begin_event(const char *kind, raft_id node) {
    printf("%c[\"%s\",%u,%llu", has_events ? ',' : '[', kind, episode.op, node);
    has_events = true;
}

void end_event(void) {
    putchar(']');
    if (episode.narrate) fflush(stdout); /* so that a hang leaves the events before it */
}

/* Frames are given as offsets, for addr2line, since the library's functions are not exported. */
static void print_stack(void) {
    void *frames[STACK_DEPTH];
    Dl_info where;
    for (int i = 0, depth = backtrace(frames, STACK_DEPTH); i < depth; i++)
        if (dladdr(frames[i], &where) && strstr(where.dli_fname, "/libraft.so"))
            printf("\\n  libraft.so+%#tx", (char *)frames[i] - (char *)where.dli_fbase);
}

void fail(const char *kind, const char *text) {
    begin_event(kind, episode.acting);
    fputs(",\"", stdout);
    for (; *text; text++)
        *text == '\n' ? fputs("\\n", stdout) : putchar(strchr("\"\\", *text) ? '\'' : *text);
    print_stack();
    putchar('"');
    end_event();
    siglongjmp(abandon, 1);
}

/* Takes the place of the C library's, so that a failed assertion ends only the episode. */
void __assert_fail(const char *claim, const char *file, unsigned line, const char *function) {
    char text[500];
    snprintf(text, sizeof text, "assertion failed: %s\n  %s:%u in %s", claim, basename(file), line,
             function);
    fail("panic", text);
}

/* The third frame, after this one and the kernel's, is where the fault is. A checkout is linked
 * into the adapter itself, and cannot be told from it. */
static void on_signal(int number) {
    bool own = false;
#ifndef LOG_HEADER
    void *frames[3];
    Dl_info fault, adapter;
    own = backtrace(frames, 3) == 3 && dladdr(frames[2], &fault) && dladdr(&episode, &adapter) &&
          fault.dli_fbase == adapter.dli_fbase;
#endif
    fail(own ? "error" : "panic", strsignal(number));
}

static void move(bool delivers, int from, int to, int count) {
    struct node *n = episode.node[to];
    for (struct packet *p; count-- && (p = episode.links[from][to]) && (n->process || !delivers);) {
        episode.links[from][to] = p->next;
        episode.in_flight--;
        if (episode.narrate) {
            begin_event(delivers ? "receive" : "lose", to);
            printf(",%u", p->id);
            end_event();
        }
        if (delivers) {
            episode.acting = to;
            n->process->receive(&n->process->io, &p->message);
            settle(n);
        }
    }
}

/* The live leader of the highest term. With none it is node 0, which is always down. */
static struct node *leader(void) {
    struct node *found = episode.node[0];
    for (unsigned id = 1; id <= episode.nodes; id++) {
        struct process *p = episode.node[id]->process;
        if (p && p->raft.state == RAFT_LEADER && p->raft.current_term > found->disk.term)
            found = episode.node[id];
    }
    return found;
}

static void perform(const char *kind, const int args[3]) {
    if (!strcmp(kind, "deliver") || !strcmp(kind, "drop")) {
        move(!strcmp(kind, "deliver"), args[0], args[1], args[2]);
        return;
    }
    struct node *n = args[0] ? episode.node[args[0]] : leader();
    episode.acting = n->id;
    episode.writes += !strcmp(kind, "request");
    if (!strcmp(kind, "integer")) n->integer = args[1];
    else if (n->process) act(n, kind, args[1]);
    else if (!strcmp(kind, "restart")) start(n);
}

/* The fuzzer writes an episode with no spaces: ..."ops":[["tick",1,3],...],... */
static void run(char *line) {
    episode = (struct episode){
        .nodes = atoi(strstr(line, "\"nodes\":") + strlen("\"nodes\":")),
        .narrate = strstr(line, "\"narrate\":true"),
        .pre_vote = strstr(line, "\"pre_vote\":true"),
    };
    for (unsigned id = 0; id <= episode.nodes; id++)
        (episode.node[id] = allocate(sizeof(struct node)))->id = id;
    for (episode.acting = 1; episode.acting <= episode.nodes; episode.acting++)
        start(episode.node[episode.acting]);
    for (char *at = strstr(line, "\"ops\":"); (at = strstr(at, "[\""));) {
        char *kind = at + 2;
        int args[3] = {0};
        *(at = strchr(kind, '"')) = '\0';
        at++;
        for (int i = 0; i < 3 && *at == ','; i++) args[i] = strtol(at + 1, &at, 10);
        episode.op++;
        perform(kind, args);
    }
}

int main(void) {
    static struct raft_heap heap = {
        .malloc = heap_malloc, .calloc = heap_calloc, .realloc = heap_realloc, .free = heap_free};
    static char *line;
    static size_t capacity;
    raft_heap_set(&heap);
    arena = malloc(ARENA_BYTES);
    signal(SIGSEGV, on_signal);
    signal(SIGABRT, on_signal);
    printf("{\"protocol\": 2, \"library\": \"%s\", \"election_ticks\": %d, "
           "\"faults\": [\"drop\", \"crash\"], \"features\": [\"apply\", \"snapshot\", "
           "\"membership\", \"learners\", \"transfer\", \"read\", \"disk\"], "
           "\"options\": {\"pre_vote\": [false, true]}}\n",
           LIBRARY, ELECTION_TICKS);
    while (fflush(stdout) == 0 && getline(&line, &capacity, stdin) > 0) {
        used = 0;
        has_events = false;
        if (!sigsetjmp(abandon, true)) run(line);
        puts("]");
    }
}
