/* MQGET. */
#include "fake.h"

enum {
    SYNCPOINT = MQGMO_SYNCPOINT | MQGMO_NO_SYNCPOINT | MQGMO_SYNCPOINT_IF_PERSISTENT,
    PROPERTIES = MQGMO_PROPERTIES_FORCE_MQRFH2 | MQGMO_NO_PROPERTIES | MQGMO_PROPERTIES_COMPATIBILITY,
    KNOWN = SYNCPOINT | PROPERTIES | MQGMO_WAIT | MQGMO_FAIL_IF_QUIESCING | MQGMO_ACCEPT_TRUNCATED_MSG
        | MQGMO_COMPLETE_MSG | MQGMO_BROWSE_NEXT | MQGMO_MSG_UNDER_CURSOR,
    MOST_SEGMENTS = 16,
};

struct request {
    struct connection *connection;
    struct object *object;
    MQMD2 md;
    MQGMO gmo;
    size_t md_length;
    /* What it has found: one message, or the segments of one. */
    struct message *parts[MOST_SEGMENTS];
    int count;
    MQLONG warning;
};

static bool has_id(const MQBYTE *wanted, const MQBYTE *id)
{
    return !memcmp(wanted, MQMI_NONE, MQ_MSG_ID_LENGTH) || !memcmp(wanted, id, MQ_MSG_ID_LENGTH);
}

static bool gather_segments(struct request *request, struct message *first)
{
    MQLONG offset = 0;
    request->count = 0;
    for (struct message *part = first; part && request->count < MOST_SEGMENTS;
         part = at(request->connection->manager, part->next)) {
        if (part->is_held || part->md.Offset != offset || memcmp(part->md.GroupId, first->md.GroupId, 24))
            continue;
        request->parts[request->count++] = part;
        offset += part->length;
        if (part->md.MsgFlags & MQMF_LAST_SEGMENT)
            return true;
    }
    return false;
}

/* Of a whole logical message, only the segments that are like the first are returned. */
static void keep_consistent_segments(struct request *request)
{
    const MQMD2 *first = &request->parts[0]->md;
    for (int i = 1; i < request->count; i++) {
        const MQMD2 *md = &request->parts[i]->md;
        if (md->CodedCharSetId != first->CodedCharSetId || md->Encoding != first->Encoding) {
            request->warning = md->Encoding == first->Encoding ? MQRC_INCONSISTENT_CCSIDS : MQRC_INCONSISTENT_ENCODINGS;
            request->count = i;
        }
    }
}

static bool suits_cursor(const struct request *request, const struct message *message, int lane)
{
    const struct object *object = request->object;
    if (request->gmo.Options & MQGMO_MSG_UNDER_CURSOR)
        return message->serial == object->cursor;
    return !(request->gmo.Options & MQGMO_BROWSE_NEXT) || !object->cursor || lane < object->cursor_lane
        || (lane == object->cursor_lane && message->serial > object->cursor);
}

static bool find(struct request *request)
{
    struct manager *manager = request->connection->manager;
    struct queue *queue = &manager->queues[request->object->resolved];
    MQLONG match = request->gmo.MatchOptions;
    for (int priority = 9; priority >= 0; priority--) {
        for (struct message *next, *message = at(manager, queue->first[priority]); message; message = next) {
            next = at(manager, message->next);
            if (message->is_held || !suits_cursor(request, message, priority))
                continue;
            if (message->expires && message->expires <= now()) {
                discard(manager, message);
                continue;
            }
            if ((match & MQMO_MATCH_MSG_ID && !has_id(request->md.MsgId, message->md.MsgId))
                || (match & MQMO_MATCH_CORREL_ID && !has_id(request->md.CorrelId, message->md.CorrelId))
                || (match & MQMO_MATCH_GROUP_ID && !has_id(request->md.GroupId, message->md.GroupId))
                || (match & MQMO_MATCH_MSG_SEQ_NUMBER && request->md.MsgSeqNumber != message->md.MsgSeqNumber))
                continue;
            request->parts[0] = message;
            request->count = 1;
            bool is_segment = message->md.MsgFlags & (MQMF_SEGMENT | MQMF_LAST_SEGMENT);
            if (!is_segment || !(request->gmo.Options & MQGMO_COMPLETE_MSG) || gather_segments(request, message))
                return true;
        }
    }
    return false;
}

/* As PROPCTL(COMPAT): properties stay only beside one of JMS's. Returns the bytes to leave out. */
static MQLONG drop_properties(const struct message *message, MQLONG options, MQMD2 *md)
{
    static const char *const kept[] = {"<mcd>", "<jms>", "<usr>", "<mqext>"};
    MQRFH2 header;
    if (options & MQGMO_PROPERTIES_FORCE_MQRFH2 || memcmp(md->Format, MQFMT_RF_HEADER_2, 8))
        return 0;
    memcpy(&header, message->data, sizeof header);
    for (size_t i = 0; i < COUNT(kept) && !(options & MQGMO_NO_PROPERTIES); i++)
        if (memmem(message->data, header.StrucLength, kept[i], strlen(kept[i])))
            return 0;
    memcpy(md->Format, header.Format, 8);
    return header.StrucLength;
}

/* Returns its length, which is 0 if the descriptor holds all. */
static MQLONG make_extension(MQMD2 *md, MQMDE *extension)
{
    if (md->Version > 1 || (!md->MsgFlags && !memcmp(md->GroupId, MQGI_NONE, 24)))
        return 0;
    extension->Encoding = md->Encoding;
    extension->CodedCharSetId = md->CodedCharSetId;
    memcpy(extension->Format, md->Format, 8);
    memcpy(extension->GroupId, md->GroupId, MQMD_LENGTH_2 - MQMD_LENGTH_1);
    memcpy(md->Format, MQFMT_MD_EXTENSION, 8);
    return sizeof *extension;
}

static void append(char *buffer, MQLONG capacity, PMQLONG length, const void *data, MQLONG count)
{
    if (*length < capacity)
        memcpy(buffer + *length, data, count < capacity - *length ? count : capacity - *length);
    *length += count;
}

static MQLONG deliver(struct request *request, PMQVOID descriptor, MQLONG capacity, char *buffer,
                      PMQLONG length)
{
    struct connection *connection = request->connection;
    struct manager *manager = connection->manager;
    struct message *first = request->parts[0];
    MQLONG options = request->gmo.Options;
    MQMD2 md = first->md;
    MQMDE extension = {MQMDE_DEFAULT};
    md.Version = request->md.Version;
    if (first->expires)
        md.Expiry = (first->expires - now()) / 100000000 + 1;
    keep_consistent_segments(request);
    if (request->count > 1 && !request->warning)
        md.MsgFlags |= MQMF_LAST_SEGMENT;
    MQLONG skipped = drop_properties(first, options, &md);
    *length = 0;
    append(buffer, capacity, length, &extension, make_extension(&md, &extension));
    for (int i = 0; i < request->count; i++, skipped = 0)
        append(buffer, capacity, length, request->parts[i]->data + skipped, request->parts[i]->length - skipped);
    memcpy(descriptor, &md, request->md_length);
    if (*length > capacity && !(options & MQGMO_ACCEPT_TRUNCATED_MSG))
        return MQRC_TRUNCATED_MSG_FAILED;
    if (options & MQGMO_BROWSE_NEXT) {
        request->object->cursor = first->serial;
        request->object->cursor_lane = md.Priority > 9 ? 9 : md.Priority;
        request->object->has_context = false;
        return *length > capacity ? MQRC_TRUNCATED_MSG_ACCEPTED : MQRC_NONE;
    }
    bool in_work = options & MQGMO_SYNCPOINT;
    if (in_work && connection->client->work_count + 1 + !!(md.Report & MQRO_COD) > manager->max_uncommitted)
        return MQRC_SYNCPOINT_LIMIT_REACHED;
    if (!in_work)
        note_violation(manager, "a get outside syncpoint");
    if (connection->is_foreign && !manager->first_get)
        manager->first_get = now();
    for (int i = 0; i < request->count; i++)
        in_work ? hold(connection, request->parts[i]) : discard(manager, request->parts[i]);
    report(connection, &md, MQRO_COD, MQFB_COD, in_work);
    request->object->context = md;
    request->object->has_context = true;
    return *length > capacity ? MQRC_TRUNCATED_MSG_ACCEPTED : request->warning;
}

static MQLONG await_message(struct request *request)
{
    struct manager *manager = request->connection->manager;
    MQLONG options = request->gmo.Options, wait = options & MQGMO_WAIT ? request->gmo.WaitInterval : 0;
    if (wait < MQWI_UNLIMITED)
        return MQRC_WAIT_INTERVAL_ERROR;
    if (wait == MQWI_UNLIMITED || wait > manager->max_wait)
        wait = manager->max_wait;
    for (int64_t end = 0;;) {
        if (request->connection->is_foreign && is_quiescing(manager, options))
            return MQRC_Q_MGR_QUIESCING;
        if (request->connection->is_foreign && manager->queues[request->object->resolved].refuses_gets)
            return MQRC_GET_INHIBITED;
        if (find(request))
            return MQRC_NONE;
        if (options & MQGMO_MSG_UNDER_CURSOR)
            return MQRC_NO_MSG_UNDER_CURSOR;
        if (!end) {
            end = now() + wait * 1000000LL;
            release_the_dead(manager);
        } else if (now() >= end) {
            return MQRC_NO_MSG_AVAILABLE;
        } else {
            unlock(manager);
            usleep(1000);
            lock(manager);
        }
    }
}

EXPORT void MQGET(MQHCONN connection, MQHOBJ handle, PMQVOID descriptor, PMQVOID options,
                  MQLONG capacity, PMQVOID buffer, PMQLONG length, PMQLONG code, PMQLONG reason)
{
    static const size_t lengths[] = {MQGMO_LENGTH_1, MQGMO_LENGTH_2, MQGMO_LENGTH_3, MQGMO_LENGTH_4, 0};
    const MQLONG input = MQOO_INPUT_AS_Q_DEF | MQOO_INPUT_SHARED | MQOO_INPUT_EXCLUSIVE;
    struct call call = {.name = "MQGET", .code = code, .reason = reason};
    if (!enter(&call, connection))
        return;
    struct request request = {call.connection, object_of(call.connection, handle), .md = {MQMD2_DEFAULT},
                              .gmo = {MQGMO_DEFAULT}};
    if (!request.object)
        return leave(&call, MQRC_HOBJ_ERROR);
    if (!(request.md_length = read_structure(&request.md, descriptor, MQMD_STRUC_ID, MD_LENGTHS)))
        return leave(&call, MQRC_MD_ERROR);
    if (!read_structure(&request.gmo, options, MQGMO_STRUC_ID, lengths))
        return leave(&call, MQRC_GMO_ERROR);
    MQLONG given = request.gmo.Options, result = MQRC_OPTIONS_ERROR;
    if (given & (MQGMO_BROWSE_NEXT | MQGMO_MSG_UNDER_CURSOR) && !(request.object->options & MQOO_BROWSE))
        return leave(&call, MQRC_NOT_OPEN_FOR_BROWSE);
    if (!(given & MQGMO_BROWSE_NEXT) && !(request.object->options & input))
        return leave(&call, MQRC_NOT_OPEN_FOR_INPUT);
    if (given & MQGMO_BROWSE_NEXT && given & (MQGMO_SYNCPOINT | MQGMO_MSG_UNDER_CURSOR))
        return leave(&call, MQRC_OPTIONS_ERROR);
    if (!(given & ~KNOWN || has_several(given, SYNCPOINT) || has_several(given, PROPERTIES))
        && !(result = check_buffer(call.connection, capacity, buffer)) && !(result = await_message(&request)))
        result = deliver(&request, descriptor, capacity, buffer, length);
    leave(&call, result);
}
