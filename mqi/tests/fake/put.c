/* MQPUT and MQPUT1, with context, reports and publications. */
#include "fake.h"

#include <stddef.h>

const size_t MD_LENGTHS[] = {MQMD_LENGTH_1, MQMD_LENGTH_2, 0};

enum {
    PASSES = MQPMO_PASS_IDENTITY_CONTEXT | MQPMO_PASS_ALL_CONTEXT,
    CONTEXT = PASSES | MQPMO_SET_IDENTITY_CONTEXT | MQPMO_SET_ALL_CONTEXT | MQPMO_DEFAULT_CONTEXT
        | MQPMO_NO_CONTEXT,
    SYNCPOINT = MQPMO_SYNCPOINT | MQPMO_NO_SYNCPOINT,
    KNOWN = CONTEXT | SYNCPOINT | MQPMO_NEW_MSG_ID | MQPMO_FAIL_IF_QUIESCING | MQPMO_SYNC_RESPONSE,
    IDENTITY_START = offsetof(MQMD2, UserIdentifier),
    ORIGIN_START = offsetof(MQMD2, PutApplType),
    ORIGIN_END = offsetof(MQMD2, GroupId),
};

MQLONG check_buffer(struct connection *connection, MQLONG length, const void *buffer)
{
    if (length < 0 || (length && !buffer))
        return length < 0 ? MQRC_BUFFER_LENGTH_ERROR : MQRC_BUFFER_ERROR;
    return length > connection->max_length ? MQRC_DATA_LENGTH_ERROR : MQRC_NONE;
}

static MQLONG check_descriptor(const MQMD2 *md, MQLONG length)
{
    const MQLONG reports = MQRO_EXCEPTION | MQRO_EXPIRATION | MQRO_COA | MQRO_COD;
    bool has_reply_to = md->ReplyToQ[0] && md->ReplyToQ[0] != ' ';
    if (md->Expiry == 0 || md->Expiry < MQEI_UNLIMITED)
        return MQRC_EXPIRY_ERROR;
    if (md->MsgType < MQMT_SYSTEM_FIRST || md->MsgType > MQMT_APPL_LAST)
        return MQRC_MSG_TYPE_ERROR;
    if (!has_reply_to && (md->MsgType == MQMT_REQUEST || md->Report & reports))
        return MQRC_MISSING_REPLY_TO_Q;
    if (md->Feedback < MQFB_NONE || md->Feedback > MQFB_APPL_LAST)
        return MQRC_FEEDBACK_ERROR;
    if (md->Persistence < 0 || md->Persistence > MQPER_PERSISTENCE_AS_Q_DEF)
        return MQRC_PERSISTENCE_ERROR;
    if (md->Priority < MQPRI_PRIORITY_AS_Q_DEF)
        return MQRC_PRIORITY_ERROR;
    if (md->MsgFlags & MQMF_REJECT_UNSUP_MASK & ~31)
        return MQRC_MSG_FLAGS_ERROR;
    if (md->MsgSeqNumber < 1 || md->Offset < 0)
        return md->Offset < 0 ? MQRC_OFFSET_ERROR : MQRC_MSG_SEQ_NUMBER_ERROR;
    if ((md->MsgFlags & (MQMF_SEGMENT | MQMF_LAST_SEGMENT)) == MQMF_SEGMENT && !length)
        return MQRC_SEGMENT_LENGTH_ZERO;
    return MQRC_NONE;
}

/* The first header, and one behind an MQDLH, in this machine's byte order. */
static MQLONG check_header(const MQCHAR *format, const char *buffer, MQLONG length)
{
    if (!memcmp(format, MQFMT_DEAD_LETTER_HEADER, 8)) {
        MQDLH dlh = {0};
        if (length >= MQDLH_LENGTH_1)
            memcpy(&dlh, buffer, sizeof dlh);
        if (memcmp(dlh.StrucId, MQDLH_STRUC_ID, 4) || dlh.Version != 1 || !dlh.Encoding || !dlh.CodedCharSetId)
            return MQRC_DLH_ERROR;
        return check_header(dlh.Format, buffer + sizeof dlh, length - sizeof dlh);
    }
    if (!memcmp(format, MQFMT_RF_HEADER_2, 8)) {
        MQRFH2 rfh = {0};
        if (length >= MQRFH_STRUC_LENGTH_FIXED_2)
            memcpy(&rfh, buffer, sizeof rfh);
        if (memcmp(rfh.StrucId, MQRFH_STRUC_ID, 4) || rfh.Version != 2 || rfh.StrucLength % 4
            || rfh.StrucLength < MQRFH_STRUC_LENGTH_FIXED_2 || rfh.StrucLength > length)
            return MQRC_RFH_ERROR;
    }
    return MQRC_NONE;
}

static MQLONG set_context(struct connection *connection, MQLONG opened, const MQPMO *pmo, MQMD2 *md)
{
    static const MQLONG needs[][3] = {
        {MQPMO_SET_ALL_CONTEXT, MQOO_SET_ALL_CONTEXT, MQRC_NOT_OPEN_FOR_SET_ALL},
        {MQPMO_SET_IDENTITY_CONTEXT, MQOO_SET_IDENTITY_CONTEXT, MQRC_NOT_OPEN_FOR_SET_IDENT},
        {MQPMO_PASS_ALL_CONTEXT, MQOO_PASS_ALL_CONTEXT, MQRC_NOT_OPEN_FOR_PASS_ALL},
        {MQPMO_PASS_IDENTITY_CONTEXT, MQOO_PASS_IDENTITY_CONTEXT, MQRC_NOT_OPEN_FOR_PASS_IDENT}};
    for (size_t i = 0; i < COUNT(needs); i++) {
        if (pmo->Options & needs[i][0] && !(opened & (needs[i][1] | MQOO_SET_ALL_CONTEXT)))
            return needs[i][2];
    }
    if (pmo->Options & MQPMO_SET_ALL_CONTEXT)
        return MQRC_NONE;
    MQMD2 from = {MQMD2_DEFAULT};
    pad(from.UserIdentifier, sizeof from.UserIdentifier, "putter");
    pad(from.PutApplName, sizeof from.PutApplName, "default context");
    if (pmo->Options & PASSES) {
        struct object *input = object_of(connection, pmo->Context);
        if (!input || !(input->options & MQOO_SAVE_ALL_CONTEXT))
            return MQRC_CONTEXT_HANDLE_ERROR;
        if (!input->has_context)
            return MQRC_CONTEXT_NOT_AVAILABLE;
        size_t end = pmo->Options & MQPMO_PASS_ALL_CONTEXT ? ORIGIN_END : ORIGIN_START;
        memcpy((char *)&from + IDENTITY_START, (char *)&input->context + IDENTITY_START, end - IDENTITY_START);
    }
    size_t start = pmo->Options & MQPMO_SET_IDENTITY_CONTEXT ? ORIGIN_START : IDENTITY_START;
    memcpy((char *)md + start, (char *)&from + start, ORIGIN_END - start);
    return MQRC_NONE;
}

static void give_id(struct manager *manager, MQMD2 *md)
{
    memcpy(md->MsgId, "AMQ fake        ", 16);
    manager->serial++;
    memcpy(md->MsgId + 16, &manager->serial, 8);
}

void report(struct connection *by, const MQMD2 *about, MQLONG option, MQLONG feedback, bool in_work)
{
    char name[NAME];
    if (!(about->Report & option))
        return;
    MQMD2 md = {MQMD2_DEFAULT};
    md.MsgType = MQMT_REPORT;
    md.Feedback = feedback;
    memcpy(md.CorrelId, about->MsgId, sizeof md.CorrelId);
    give_id(by->manager, &md);
    text_of(name, about->ReplyToQ, sizeof about->ReplyToQ);
    int queue = find_queue(by->manager, name, false);
    if (queue >= 0)
        store(by, queue, &md, NULL, 0, NULL, 0, in_work);
}

/* A pattern is a topic, or a start and then `#`. */
static bool takes(const struct subscription *subscription, const char *topic)
{
    size_t literal = strcspn(subscription->topic, "#");
    return !strncmp(subscription->topic, topic, subscription->topic[literal] ? literal : literal + 1);
}

static MQLONG check_room(const struct queue *queue, MQLONG length)
{
    return queue->refuses_puts              ? MQRC_PUT_INHIBITED
        : length > queue->max_length        ? MQRC_MSG_TOO_BIG_FOR_Q
        : queue->depth >= queue->max_depth  ? MQRC_Q_FULL
                                            : MQRC_NONE;
}

/* As PMSGDLV(ALLDUR) and USEDLQ(NO). */
static MQLONG check_publication(struct manager *manager, const char *topic, const MQMD2 *md, MQLONG length)
{
    if (md->MsgFlags & (MQMF_MSG_IN_GROUP | MQMF_LAST_MSG_IN_GROUP))
        return MQRC_MSG_NOT_ALLOWED_IN_GROUP;
    for (int i = 0; i < manager->subscription_count; i++) {
        const struct subscription *to = &manager->subscriptions[i];
        if (takes(to, topic) && md->Persistence == MQPER_PERSISTENT && check_room(&manager->queues[to->queue], length))
            return MQRC_PUBLICATION_FAILURE;
    }
    return MQRC_NONE;
}

/* The duplicate for a STREAMQ never expires, and asks for none of the queue manager's reports. */
static void duplicate(struct connection *by, int queue, MQMD2 md, const void *buffer, MQLONG length, bool in_work)
{
    md.Expiry = MQEI_UNLIMITED;
    md.Report &= ~(MQRO_ACTIVITY | MQRO_EXPIRATION_WITH_FULL_DATA | MQRO_EXCEPTION_WITH_FULL_DATA
                   | MQRO_COA_WITH_FULL_DATA | MQRO_COD_WITH_FULL_DATA);
    store(by, queue, &md, NULL, 0, buffer, length, in_work);
}

static void publish(struct connection *by, const char *topic, const MQMD2 *published,
                    const void *buffer, MQLONG length, bool in_work)
{
    struct { MQRFH2 fixed; MQLONG length; char folder[304]; } header = {{MQRFH2_DEFAULT}, 304, ""};
    char folder[305];
    header.fixed.StrucLength = sizeof header;
    header.fixed.CodedCharSetId = published->CodedCharSetId;
    memcpy(header.fixed.Format, published->Format, 8);
    snprintf(folder, sizeof folder, "<mqps><Top>%s</Top></mqps>", topic);
    pad(header.folder, sizeof header.folder, folder);
    for (int i = 0; i < by->manager->subscription_count; i++) {
        struct subscription *to = &by->manager->subscriptions[i];
        if (!takes(to, topic))
            continue;
        MQMD2 md = *published;
        give_id(by->manager, &md);
        memcpy(md.Format, MQFMT_RF_HEADER_2, 8);
        if (memcmp(to->correl_id, MQCI_NONE, sizeof md.CorrelId))
            memcpy(md.CorrelId, to->correl_id, sizeof md.CorrelId);
        store(by, to->queue, &md, &header, sizeof header, buffer, length, in_work);
    }
}

static MQLONG put(struct connection *connection, struct object *object, PMQVOID descriptor,
                  PMQVOID options, MQLONG length, PMQVOID buffer)
{
    static const size_t lengths[] = {MQPMO_LENGTH_1, MQPMO_LENGTH_2, MQPMO_LENGTH_3, 0};
    struct manager *manager = connection->manager;
    MQMD2 md = {MQMD2_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    MQLONG reason;
    if (!object || !(object->options & MQOO_OUTPUT))
        return object ? MQRC_NOT_OPEN_FOR_OUTPUT : MQRC_HOBJ_ERROR;
    size_t md_length = read_structure(&md, descriptor, MQMD_STRUC_ID, MD_LENGTHS);
    if (!md_length || !read_structure(&pmo, options, MQPMO_STRUC_ID, lengths))
        return md_length ? MQRC_PMO_ERROR : MQRC_MD_ERROR;
    if (pmo.Options & ~KNOWN || has_several(pmo.Options, CONTEXT) || has_several(pmo.Options, SYNCPOINT))
        return MQRC_OPTIONS_ERROR;
    if ((reason = check_buffer(connection, length, buffer)) || (reason = check_descriptor(&md, length))
        || (!manager->takes_any_header && (reason = check_header(md.Format, buffer, length)))
        || (reason = set_context(connection, object->options, &pmo, &md)))
        return reason;
    struct queue *queue = &manager->queues[object->resolved];
    bool in_work = pmo.Options & MQPMO_SYNCPOINT;
    if (connection->is_foreign && is_quiescing(manager, pmo.Options))
        return MQRC_Q_MGR_QUIESCING;
    if (queue->kind == DELETED)
        return MQRC_Q_DELETED;
    if (length > manager->max_length)
        return MQRC_MSG_TOO_BIG_FOR_Q_MGR;
    if ((reason = check_room(queue, length))
        || (queue->kind == TOPIC && (reason = check_publication(manager, queue->target, &md, length))))
        return reason;
    int stream = find_queue(manager, queue->stream_queue, false);
    MQLONG unstreamed = stream < 0 ? MQRC_UNKNOWN_OBJECT_NAME : check_room(&manager->queues[stream], length);
    if (queue->stream_queue[0] && queue->must_duplicate && unstreamed)
        return unstreamed;
    if (in_work && connection->client->work_count + 1 + !!(md.Report & MQRO_COA) > manager->max_uncommitted)
        return MQRC_SYNCPOINT_LIMIT_REACHED;
    if (!in_work)
        note_violation(manager, "a put outside syncpoint");
    if (pmo.Options & MQPMO_NEW_MSG_ID || !memcmp(md.MsgId, MQMI_NONE, sizeof md.MsgId))
        give_id(manager, &md);
    memcpy(descriptor, &md, md_length);
    if (md.CodedCharSetId == MQCCSI_Q_MGR)
        md.CodedCharSetId = 1208;
    if (md.ReplyToQ[0] > ' ' && md.ReplyToQMgr[0] <= ' ')
        pad(md.ReplyToQMgr, sizeof md.ReplyToQMgr, manager->name);
    if (queue->kind == TOPIC) {
        publish(connection, queue->target, &md, buffer, length, in_work);
    } else {
        store(connection, object->resolved, &md, NULL, 0, buffer, length, in_work);
        if (!unstreamed)
            duplicate(connection, stream, md, buffer, length, in_work);
        report(connection, &md, MQRO_COA, MQFB_COA, in_work);
    }
    return md.Priority > 9 ? MQRC_PRIORITY_EXCEEDS_MAXIMUM : MQRC_NONE;
}

EXPORT void MQPUT(MQHCONN connection, MQHOBJ handle, PMQVOID md, PMQVOID pmo, MQLONG length,
                  PMQVOID buffer, PMQLONG code, PMQLONG reason)
{
    struct call call = {.name = "MQPUT", .code = code, .reason = reason};
    if (enter(&call, connection))
        leave(&call, put(call.connection, object_of(call.connection, handle), md, pmo, length, buffer));
}

EXPORT void MQPUT1(MQHCONN connection, PMQVOID od, PMQVOID md, PMQVOID pmo, MQLONG length,
                   PMQVOID buffer, PMQLONG code, PMQLONG reason)
{
    struct call call = {.name = "MQPUT", .code = code, .reason = reason};
    MQHOBJ handle;
    if (!enter(&call, connection))
        return;
    MQLONG shared = CONTEXT & ~(MQPMO_DEFAULT_CONTEXT | MQPMO_NO_CONTEXT);
    MQLONG options = MQOO_OUTPUT | (pmo ? ((PMQPMO)pmo)->Options & shared : 0);
    MQLONG result = open_object(call.connection, od, options, &handle);
    if (!result) {
        struct object *object = object_of(call.connection, handle);
        result = put(call.connection, object, md, pmo, length, buffer);
        close_object(call.connection, object);
    }
    leave(&call, result);
}
