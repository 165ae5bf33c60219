/* The shared file: messages, queues and units of work. */
#include "fake.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>

/* The file is sparse. */
static const size_t FILE_SIZE = (size_t)4 << 30;

int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int open_manager_file(const char *name, int flags)
{
    char path[4096];
    const char *folder = getenv("MQFAKE");
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "/nonexistent", *name ? name : "DEFAULT");
    return open(path, flags | O_RDWR | O_CLOEXEC, 0600);
}

static void initialise(struct manager *manager, const char *name)
{
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&manager->lock, &shared);
    snprintf(manager->name, NAME, "%s", name);
    strcpy(manager->status, "RUNNING");
    manager->administrator = getpid();
    manager->max_length = manager->channel_max_length = 4 << 20;
    manager->max_uncommitted = 10000;
    manager->max_handles = 256;
    manager->max_wait = INT32_MAX;
    manager->top = (sizeof *manager + 63) / 64 * 64;
}

/* A process maps each queue manager once, and for good. */
struct manager *map_manager(const char *name, bool creates)
{
    static pthread_mutex_t mapping = PTHREAD_MUTEX_INITIALIZER;
    static struct manager *mapped[256];
    static size_t count;
    struct manager *found = NULL;
    name = *name ? name : "DEFAULT";
    pthread_mutex_lock(&mapping);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(mapped[i]->name, name))
            found = mapped[i];
    int file = found ? -1 : open_manager_file(name, creates ? O_CREAT | O_EXCL : 0);
    if (file >= 0) {
        if (count == COUNT(mapped) || (creates && ftruncate(file, FILE_SIZE)))
            abort();
        found = mapped[count++] = mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        close(file);
        if (creates)
            initialise(found, name);
    }
    pthread_mutex_unlock(&mapping);
    return found;
}

void lock(struct manager *manager)
{
    if (pthread_mutex_lock(&manager->lock) == EOWNERDEAD)
        pthread_mutex_consistent(&manager->lock);
}

void unlock(struct manager *manager) { pthread_mutex_unlock(&manager->lock); }

int find_queue(struct manager *manager, const char *name, bool is_topic)
{
    for (int i = 0; i < manager->queue_count; i++) {
        struct queue *queue = &manager->queues[i];
        if (queue->kind != DELETED && (queue->kind == TOPIC) == is_topic && !strcmp(queue->name, name))
            return i;
    }
    return -1;
}

struct message *at(struct manager *manager, ref reference)
{
    return reference ? (struct message *)((char *)manager + reference) : NULL;
}

static ref ref_of(struct manager *manager, struct message *message)
{
    return (char *)message - (char *)manager;
}

static int lane(const struct message *message)
{
    return message->md.Priority > 9 ? 9 : message->md.Priority;
}

static struct message *allocate(struct manager *manager, size_t length)
{
    int size_class = 9;
    while (((size_t)1 << size_class) < sizeof(struct message) + length)
        size_class++;
    struct message *message = at(manager, manager->free[size_class]);
    if (message) {
        manager->free[size_class] = message->next;
    } else {
        message = at(manager, manager->top);
        if ((manager->top += (size_t)1 << size_class) > FILE_SIZE)
            abort();
    }
    message->size_class = size_class;
    return message;
}

void store(struct connection *by, int queue, const MQMD2 *md, const void *head, size_t head_length,
           const void *data, size_t length, bool in_work)
{
    struct manager *manager = by->manager;
    struct queue *to = &manager->queues[queue];
    struct message *message = allocate(manager, head_length + length);
    message->md = *md;
    message->md.BackoutCount = 0;
    if (md->Priority == MQPRI_PRIORITY_AS_Q_DEF)
        message->md.Priority = to->priority;
    if (md->Persistence == MQPER_PERSISTENCE_AS_Q_DEF)
        message->md.Persistence = to->persistence;
    message->expires = md->Expiry > 0 ? now() + md->Expiry * 100000000LL : 0;
    message->length = head_length + length;
    if (head_length)
        memcpy(message->data, head, head_length);
    if (length)
        memcpy(message->data + head_length, data, length);
    message->queue = queue;
    message->serial = ++manager->serial;
    message->next = 0;
    message->previous = to->last[lane(message)];
    *(message->previous ? &at(manager, message->previous)->next : &to->first[lane(message)]) =
        to->last[lane(message)] = ref_of(manager, message);
    to->depth++;
    message->is_held = false;
    if (in_work)
        hold(by, message);
    message->is_put = true;
}

void hold(struct connection *by, struct message *message)
{
    message->is_held = true;
    message->is_put = false;
    message->next_in_work = by->client->work;
    by->client->work = ref_of(by->manager, message);
    by->client->work_count++;
}

void discard(struct manager *manager, struct message *message)
{
    struct queue *from = &manager->queues[message->queue];
    ref previous = message->previous, next = message->next;
    *(previous ? &at(manager, previous)->next : &from->first[lane(message)]) = next;
    *(next ? &at(manager, next)->previous : &from->last[lane(message)]) = previous;
    from->depth--;
    message->next = manager->free[message->size_class];
    manager->free[message->size_class] = ref_of(manager, message);
}

void end_work(struct manager *manager, struct client *client, bool commits)
{
    for (struct message *message; (message = at(manager, client->work));) {
        client->work = message->next_in_work;
        message->is_held = false;
        if (message->is_put != commits)
            discard(manager, message);
        else if (!commits)
            message->md.BackoutCount++;
    }
    client->work_count = 0;
}

void release(struct manager *manager, struct client *client)
{
    end_work(manager, client, false);
    for (int i = 0; i < manager->subscription_count; i++)
        if (manager->subscriptions[i].holder == client - manager->clients + 1)
            manager->subscriptions[i].holder = 0;
    memset(client, 0, sizeof *client);
}

/* A live client has a lock on the byte of the file that has its number. */
void release_the_dead(struct manager *manager)
{
    int file = open_manager_file(manager->name, 0);
    for (int i = 0; i < MAX_CLIENTS; i++) {
        struct flock byte = {.l_type = F_WRLCK, .l_start = i, .l_len = 1};
        if (manager->clients[i].is_used && !fcntl(file, F_OFD_GETLK, &byte) && byte.l_type == F_UNLCK)
            release(manager, &manager->clients[i]);
    }
    close(file);
}
