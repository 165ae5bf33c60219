/* The state that all processes share. A reference is an offset, since each maps it elsewhere. */
#ifndef FAKE_H
#define FAKE_H
#define _GNU_SOURCE

#include <cmqc.h>
#include <cmqxc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { MAX_QUEUES = 512, MAX_CLIENTS = 32, MAX_SUBSCRIPTIONS = 8, MAX_OBJECTS = 1024, NAME = 49 };
enum kind { DELETED, LOCAL, ALIAS, TOPIC_ALIAS, TOPIC };

typedef uint64_t ref;

struct message {
    ref next, previous, next_in_work;
    int queue, size_class;
    uint64_t serial;
    bool is_held, is_put; /* by a unit of work, which has either put it or got it */
    int64_t expires;      /* in nanoseconds; 0 is never */
    MQLONG length;
    MQMD2 md;
    char data[];
};

struct queue {
    enum kind kind;
    char name[NAME], target[256], backout_queue[NAME], stream_queue[NAME];
    MQLONG depth, max_depth, max_length, backout_threshold, priority, persistence;
    MQLONG denied; /* MQOO_ options */
    bool refuses_puts, refuses_gets, must_duplicate;
    ref first[10], last[10];
};

/* The part of a connection that others must see. */
struct client {
    bool is_used;
    ref work;
    MQLONG work_count;
    MQLONG readers[MAX_QUEUES]; /* -1 if it has the queue to itself */
};

struct subscription {
    char name[256], topic[256];
    int queue, holder; /* a client's number plus one */
    MQBYTE24 correl_id;
};

struct fault {
    char calls[128];
    MQLONG skip, times, reason;
    bool is_after, is_warning, kills, hangs;
};

struct manager {
    pthread_mutex_t lock;
    pid_t administrator;
    char name[NAME], dead_letter_queue[NAME], status[16];
    char channel[NAME], user[NAME], password[NAME], cipher[NAME], key_repository[257];
    MQLONG max_length, channel_max_length, max_uncommitted, max_handles, max_wait;
    bool takes_any_header;
    char violation[128], last_connection[512];
    struct fault fault;
    int64_t first_get, last_commit, commits;
    uint64_t serial;
    ref top, free[32];
    int queue_count, subscription_count;
    struct queue queues[MAX_QUEUES];
    struct client clients[MAX_CLIENTS];
    struct subscription subscriptions[MAX_SUBSCRIPTIONS];
};

/* The rest is one process's own. */
struct object {
    MQHOBJ handle; /* 0 if this place is free */
    enum { QUEUE_OBJECT, MANAGER_OBJECT, SUBSCRIPTION_OBJECT } type;
    int named, resolved;
    MQLONG options;
    bool has_context;
    MQMD2 context;
    int cursor_lane;
    uint64_t cursor; /* the serial of the message that was browsed last, or 0 */
};

struct connection {
    struct manager *manager;
    struct client *client; /* NULL once it is broken */
    int file, object_count;
    pthread_t thread;
    MQLONG sharing, max_length;
    bool is_foreign; /* not the administrator's */
    pthread_mutex_t in_call;
    struct object objects[MAX_OBJECTS];
};

/* One call, from `enter` to `leave`. The queue manager is locked between them. */
struct call {
    const char *name;
    struct connection *connection;
    struct manager *manager;
    PMQLONG code, reason;
    bool fails_after;
};

/* store.c */
int64_t now(void);
int open_manager_file(const char *name, int flags);
struct manager *map_manager(const char *name, bool creates);
void lock(struct manager *manager);
void unlock(struct manager *manager);
int find_queue(struct manager *manager, const char *name, bool is_topic);
struct message *at(struct manager *manager, ref reference);
void store(struct connection *by, int queue, const MQMD2 *md, const void *head, size_t head_length,
           const void *data, size_t length, bool in_work);
void hold(struct connection *by, struct message *message);
void discard(struct manager *manager, struct message *message);
void end_work(struct manager *manager, struct client *client, bool commits);
void release(struct manager *manager, struct client *client);
void release_the_dead(struct manager *manager);

/* calls.c */
void text_of(char *text, const MQCHAR *field, size_t length);
void pad(MQCHAR *field, size_t length, const char *text);
size_t read_structure(void *whole, const void *given, const char *id, const size_t *lengths);
bool has_several(MQLONG options, MQLONG mask);
bool is_quiescing(struct manager *manager, MQLONG options);
void note_violation(struct manager *manager, const char *text);
bool inject(struct call *call, bool is_after);
bool enter(struct call *call, MQHCONN handle);
void leave(struct call *call, MQLONG reason);
struct connection *connection_of(MQHCONN handle);
MQHCONN add_connection(struct connection *connection);
void remove_connection(MQHCONN handle);

/* objects.c */
struct object *object_of(struct connection *connection, MQHOBJ handle);
MQLONG open_object(struct connection *connection, PMQVOID descriptor, MQLONG options, PMQHOBJ handle);
void close_object(struct connection *connection, struct object *object);

/* put.c */
extern const size_t MD_LENGTHS[];
MQLONG check_buffer(struct connection *connection, MQLONG length, const void *buffer);
void report(struct connection *by, const MQMD2 *about, MQLONG option, MQLONG feedback, bool in_work);

#endif
