/* MQOPEN, MQCLOSE, MQINQ and MQSUB. */
#include "fake.h"

enum {
    INPUT = MQOO_INPUT_AS_Q_DEF | MQOO_INPUT_SHARED | MQOO_INPUT_EXCLUSIVE,
    ACCESS = INPUT | MQOO_BROWSE | MQOO_OUTPUT | MQOO_INQUIRE | MQOO_SET,
    CONTEXT = MQOO_PASS_IDENTITY_CONTEXT | MQOO_PASS_ALL_CONTEXT | MQOO_SET_IDENTITY_CONTEXT
        | MQOO_SET_ALL_CONTEXT,
    KNOWN = ACCESS | CONTEXT | MQOO_SAVE_ALL_CONTEXT | MQOO_FAIL_IF_QUIESCING | MQOO_NO_READ_AHEAD,
};

/* A handle's low bits are its place. */
struct object *object_of(struct connection *connection, MQHOBJ handle)
{
    struct object *object = &connection->objects[(size_t)handle % MAX_OBJECTS];
    return handle > 0 && object->handle == handle ? object : NULL;
}

static MQLONG add_object(struct connection *connection, struct object object, PMQHOBJ handle)
{
    static MQHOBJ serial;
    int place = 0;
    if (connection->object_count >= connection->manager->max_handles)
        return MQRC_HANDLE_NOT_AVAILABLE;
    while (connection->objects[place].handle)
        place++;
    object.handle = (__atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED) % 1000000 + 1) * MAX_OBJECTS + place;
    connection->objects[place] = object;
    connection->object_count++;
    *handle = object.handle;
    return MQRC_NONE;
}

static bool is_in_use(struct manager *manager, int queue, bool wants_it_alone)
{
    release_the_dead(manager);
    for (int i = 0; i < MAX_CLIENTS; i++) {
        MQLONG readers = manager->clients[i].readers[queue];
        if (readers < 0 || (readers && wants_it_alone))
            return true;
    }
    return false;
}

MQLONG open_object(struct connection *connection, PMQVOID descriptor, MQLONG options, PMQHOBJ handle)
{
    static const size_t lengths[] = {MQOD_LENGTH_1, MQOD_LENGTH_2, MQOD_LENGTH_3, MQOD_LENGTH_4, 0};
    struct manager *manager = connection->manager;
    MQOD od = {MQOD_DEFAULT};
    char name[NAME], owner[NAME];
    size_t length = read_structure(&od, descriptor, MQOD_STRUC_ID, lengths);
    if (!length)
        return MQRC_OD_ERROR;
    if (options & ~KNOWN || !(options & ACCESS) || has_several(options, INPUT)
        || (options & MQOO_SAVE_ALL_CONTEXT && !(options & INPUT))
        || (options & CONTEXT && !(options & MQOO_OUTPUT)))
        return MQRC_OPTIONS_ERROR;
    if (connection->is_foreign && is_quiescing(manager, options))
        return MQRC_Q_MGR_QUIESCING;
    if (od.ObjectType == MQOT_Q_MGR)
        return add_object(connection, (struct object){.type = MANAGER_OBJECT, .options = options}, handle);
    text_of(name, od.ObjectName, sizeof od.ObjectName);
    text_of(owner, od.ObjectQMgrName, sizeof od.ObjectQMgrName);
    /* Another queue manager's name is that of a transmission queue. No MQXQH is added. */
    bool is_remote = *owner && strcmp(owner, manager->name);
    int named = find_queue(manager, is_remote ? owner : name, false), resolved = named;
    if (named < 0)
        return is_remote ? MQRC_UNKNOWN_REMOTE_Q_MGR : MQRC_UNKNOWN_OBJECT_NAME;
    struct queue *queue = &manager->queues[named];
    if (queue->kind != LOCAL && (resolved = find_queue(manager, queue->target, queue->kind != ALIAS)) < 0)
        return MQRC_UNKNOWN_ALIAS_BASE_Q;
    if (connection->is_foreign && options & queue->denied)
        return MQRC_NOT_AUTHORIZED;
    if (options & INPUT && is_in_use(manager, resolved, options & MQOO_INPUT_EXCLUSIVE))
        return MQRC_OBJECT_IN_USE;
    struct object object = {.named = named, .resolved = resolved, .options = options};
    MQLONG reason = add_object(connection, object, handle);
    if (!reason && options & INPUT)
        connection->client->readers[resolved] += options & MQOO_INPUT_EXCLUSIVE ? -1 : 1;
    bool resolves = options & (INPUT | MQOO_BROWSE | MQOO_OUTPUT);
    pad(od.ResolvedQName, NAME - 1, !resolves ? "" : is_remote ? name : manager->queues[resolved].name);
    pad(od.ResolvedQMgrName, NAME - 1, !resolves ? "" : is_remote ? owner : manager->name);
    memcpy(descriptor, &od, length);
    return reason;
}

void close_object(struct connection *connection, struct object *object)
{
    if (object->type == SUBSCRIPTION_OBJECT)
        connection->manager->subscriptions[object->named].holder = 0;
    else if (object->options & INPUT)
        connection->client->readers[object->resolved] -= object->options & MQOO_INPUT_EXCLUSIVE ? -1 : 1;
    object->handle = 0;
    connection->object_count--;
}

EXPORT void MQOPEN(MQHCONN connection, PMQVOID descriptor, MQLONG options, PMQHOBJ handle,
                   PMQLONG code, PMQLONG reason)
{
    struct call call = {.name = "MQOPEN", .code = code, .reason = reason};
    if (enter(&call, connection))
        leave(&call, open_object(call.connection, descriptor, options, handle));
}

EXPORT void MQCLOSE(MQHCONN connection, PMQHOBJ handle, MQLONG options, PMQLONG code, PMQLONG reason)
{
    struct call call = {.name = "MQCLOSE", .code = code, .reason = reason};
    if (!enter(&call, connection))
        return;
    struct object *object = object_of(call.connection, *handle);
    if (!object)
        return leave(&call, MQRC_HOBJ_ERROR);
    if (options && (options != MQCO_KEEP_SUB || object->type != SUBSCRIPTION_OBJECT))
        return leave(&call, MQRC_OPTIONS_ERROR);
    close_object(call.connection, object);
    *handle = MQHO_UNUSABLE_HOBJ;
    leave(&call, MQRC_NONE);
}

EXPORT void MQINQ(MQHCONN connection, MQHOBJ handle, MQLONG count, PMQLONG selectors,
                  MQLONG integer_count, PMQLONG integers, MQLONG text_length, PMQCHAR texts,
                  PMQLONG code, PMQLONG reason)
{
    struct call call = {.name = "MQINQ", .code = code, .reason = reason};
    if (!enter(&call, connection))
        return;
    struct manager *manager = call.manager;
    struct object *object = object_of(call.connection, handle);
    if (!object || !(object->options & MQOO_INQUIRE))
        return leave(&call, object ? MQRC_NOT_OPEN_FOR_INQUIRE : MQRC_HOBJ_ERROR);
    struct queue *queue = &manager->queues[object->named];
    bool is_queue = object->type == QUEUE_OBJECT, is_alias = is_queue && queue->kind != LOCAL;
    const MQLONG type = is_alias ? MQQT_ALIAS : MQQT_LOCAL;
    const MQLONG quality = queue->must_duplicate ? MQST_MUST_DUP : MQST_BEST_EFFORT;
    MQLONG result = MQRC_NONE;
    for (MQLONG i = 0; i < count; i++) {
        const MQLONG *integer = NULL;
        const char *text = NULL;
        bool applies = selectors[i] == MQIA_Q_TYPE || is_alias == (selectors[i] == MQCA_BASE_Q_NAME);
        switch (is_queue ? selectors[i] : -selectors[i]) {
        case MQIA_Q_TYPE: integer = &type; break;
        case MQCA_BASE_Q_NAME: text = queue->target; break;
        case MQIA_STREAM_QUEUE_QOS: integer = &quality; break;
        case MQCA_STREAM_QUEUE_NAME: text = queue->stream_queue; break;
        case MQIA_BACKOUT_THRESHOLD: integer = &queue->backout_threshold; break;
        case MQCA_BACKOUT_REQ_Q_NAME: text = queue->backout_queue; break;
        case -MQIA_MAX_UNCOMMITTED_MSGS: integer = &manager->max_uncommitted; break;
        case -MQIA_MAX_HANDLES: integer = &manager->max_handles; break;
        case -MQCA_Q_MGR_NAME: text = manager->name; break;
        case -MQCA_DEAD_LETTER_Q_NAME: text = manager->dead_letter_queue; break;
        default: return leave(&call, MQRC_SELECTOR_ERROR);
        }
        if (integer ? --integer_count < 0 : (text_length -= MQ_Q_NAME_LENGTH) < 0)
            return leave(&call, integer ? MQRC_INT_ATTR_COUNT_TOO_SMALL : MQRC_CHAR_ATTRS_TOO_SHORT);
        if (!applies)
            result = MQRC_SELECTOR_NOT_FOR_TYPE;
        if (integer) {
            *integers++ = applies ? *integer : MQIAV_NOT_APPLICABLE;
        } else {
            pad(texts, MQ_Q_NAME_LENGTH, text);
            if (!applies)
                memset(texts, '*', MQ_Q_NAME_LENGTH);
            texts += MQ_Q_NAME_LENGTH;
        }
    }
    leave(&call, result);
}

static void varying_text(char text[256], const MQCHARV *given)
{
    snprintf(text, 256, "%.*s", (int)given->VSLength, given->VSPtr ? (char *)given->VSPtr : "");
}

/* Only durable subscriptions with a queue of the caller's. */
static MQLONG subscribe(struct connection *connection, PMQVOID descriptor, PMQHOBJ queue, PMQHOBJ handle)
{
    static const size_t lengths[] = {MQSD_LENGTH_1, 0};
    const MQLONG known = MQSO_CREATE | MQSO_RESUME | MQSO_DURABLE | MQSO_SET_CORREL_ID
        | MQSO_NEW_PUBLICATIONS_ONLY | MQSO_FAIL_IF_QUIESCING;
    struct manager *manager = connection->manager;
    struct subscription wanted = {0}, *found = manager->subscriptions;
    MQSD sd;
    if (!read_structure(&sd, descriptor, MQSD_STRUC_ID, lengths))
        return MQRC_SD_ERROR;
    if (sd.Options & ~known || !(sd.Options & MQSO_DURABLE) || !(sd.Options & (MQSO_CREATE | MQSO_RESUME)))
        return MQRC_OPTIONS_ERROR;
    varying_text(wanted.name, &sd.SubName);
    varying_text(wanted.topic, &sd.ObjectString);
    struct object *destination = queue ? object_of(connection, *queue) : NULL;
    if (!wanted.name[0] || !destination)
        return wanted.name[0] ? MQRC_HOBJ_ERROR : MQRC_SUB_NAME_ERROR;
    while (found < manager->subscriptions + manager->subscription_count && strcmp(found->name, wanted.name))
        found++;
    bool exists = found < manager->subscriptions + manager->subscription_count;
    if (!(sd.Options & (exists ? MQSO_RESUME : MQSO_CREATE)))
        return exists ? MQRC_SUB_ALREADY_EXISTS : MQRC_NO_SUBSCRIPTION;
    release_the_dead(manager);
    if (exists && found->holder)
        return MQRC_SUBSCRIPTION_IN_USE;
    if (!exists) {
        if (++manager->subscription_count > MAX_SUBSCRIPTIONS)
            abort();
        *found = wanted;
        found->queue = destination->resolved;
        memcpy(found->correl_id, sd.Options & MQSO_SET_CORREL_ID ? (char *)sd.SubCorrelId
                                     : "the subscription's own id", sizeof found->correl_id);
    }
    found->holder = connection->client - manager->clients + 1;
    MQCHARV *resolved = &((PMQSD)descriptor)->ResObjectString;
    resolved->VSLength = strlen(found->topic);
    if (resolved->VSBufSize >= resolved->VSLength)
        memcpy(resolved->VSPtr, found->topic, resolved->VSLength);
    struct object object = {.type = SUBSCRIPTION_OBJECT, .named = found - manager->subscriptions};
    return add_object(connection, object, handle);
}

EXPORT void MQSUB(MQHCONN connection, PMQVOID descriptor, PMQHOBJ queue, PMQHOBJ handle,
                  PMQLONG code, PMQLONG reason)
{
    struct call call = {.name = "MQSUB", .code = code, .reason = reason};
    if (enter(&call, connection))
        leave(&call, subscribe(call.connection, descriptor, queue, handle));
}
