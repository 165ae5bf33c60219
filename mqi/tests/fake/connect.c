/* MQCONNX, MQDISC, MQCMIT and MQBACK. */
#include "fake.h"

#include <fcntl.h>

static __thread MQHCONN unshared;

struct request {
    MQCNO cno;
    MQCD cd;
    MQSCO sco;
    MQCSP csp;
};

static MQLONG read_request(struct request *into, PMQCNO given)
{
    static const size_t cno[] = {MQCNO_LENGTH_1, MQCNO_LENGTH_2, MQCNO_LENGTH_3, MQCNO_LENGTH_4,
                                 MQCNO_LENGTH_5, MQCNO_LENGTH_6, MQCNO_LENGTH_7, MQCNO_LENGTH_8, 0};
    static const size_t cd[] = {MQCD_LENGTH_1, MQCD_LENGTH_2, MQCD_LENGTH_3, MQCD_LENGTH_4,
                                MQCD_LENGTH_5, MQCD_LENGTH_6, MQCD_LENGTH_7, MQCD_LENGTH_8,
                                MQCD_LENGTH_9, MQCD_LENGTH_10, MQCD_LENGTH_11, MQCD_LENGTH_12};
    static const size_t sco[] = {MQSCO_LENGTH_1, MQSCO_LENGTH_2, MQSCO_LENGTH_3, MQSCO_LENGTH_4,
                                 MQSCO_LENGTH_5, MQSCO_LENGTH_6, 0};
    static const size_t csp[] = {MQCSP_LENGTH_1, MQCSP_LENGTH_2, 0};
    const MQLONG sharing =
        MQCNO_HANDLE_SHARE_NONE | MQCNO_HANDLE_SHARE_BLOCK | MQCNO_HANDLE_SHARE_NO_BLOCK;
    const MQLONG binding = MQCNO_CLIENT_BINDING | MQCNO_LOCAL_BINDING;
    const MQLONG reconnection = MQCNO_RECONNECT | MQCNO_RECONNECT_DISABLED | MQCNO_RECONNECT_Q_MGR;
    if (!read_structure(&into->cno, given, MQCNO_STRUC_ID, cno))
        return MQRC_CNO_ERROR;
    MQLONG options = into->cno.Options;
    if (options & ~(sharing | binding | reconnection) || has_several(options, sharing)
        || has_several(options, binding) || has_several(options, reconnection))
        return MQRC_OPTIONS_ERROR;
    PMQCD channel = into->cno.ClientConnPtr;
    if (channel) {
        if (channel->Version < 1 || channel->Version > (MQLONG)COUNT(cd))
            return MQRC_CD_ERROR;
        memcpy(&into->cd, channel, cd[channel->Version - 1]);
        if (into->cd.ChannelType != MQCHT_CLNTCONN)
            return MQRC_CD_ERROR;
    }
    if (into->cno.SSLConfigPtr && !read_structure(&into->sco, into->cno.SSLConfigPtr, MQSCO_STRUC_ID, sco))
        return MQRC_SCO_ERROR;
    if (into->cno.SecurityParmsPtr
        && !read_structure(&into->csp, into->cno.SecurityParmsPtr, MQCSP_STRUC_ID, csp))
        return MQRC_CSP_ERROR;
    return MQRC_NONE;
}

static bool differs(const char *wanted, const void *field, size_t length)
{
    char text[512] = "";
    if (field && length < sizeof text)
        text_of(text, field, length);
    return *wanted && strcmp(wanted, text);
}

static MQLONG admit(struct manager *manager, const struct request *request)
{
    const MQCD *cd = &request->cd;
    const MQCSP *csp = &request->csp;
    const MQSCO *sco = &request->sco;
    if (manager->status[0] != 'R')
        return manager->status[0] == 'Q' ? MQRC_Q_MGR_QUIESCING : MQRC_Q_MGR_NOT_AVAILABLE;
    if (differs(manager->key_repository, sco->KeyRepository, sizeof sco->KeyRepository))
        return MQRC_KEY_REPOSITORY_ERROR;
    if (differs(manager->channel, cd->ChannelName, sizeof cd->ChannelName))
        return MQRC_UNKNOWN_CHANNEL_NAME;
    if (differs(manager->cipher, cd->SSLCipherSpec, sizeof cd->SSLCipherSpec))
        return MQRC_SSL_INITIALIZATION_ERROR;
    if ((manager->user[0] && csp->AuthenticationType != MQCSP_AUTH_USER_ID_AND_PWD)
        || differs(manager->user, csp->CSPUserIdPtr, csp->CSPUserIdLength)
        || differs(manager->password, csp->CSPPasswordPtr, csp->CSPPasswordLength))
        return MQRC_NOT_AUTHORIZED;
    return MQRC_NONE;
}

static void describe(struct manager *manager, const struct request *request)
{
    char hosts[265], label[65], application[29];
    const MQCNO *cno = &request->cno;
    text_of(hosts, request->cd.ConnectionName, sizeof request->cd.ConnectionName);
    text_of(label, request->sco.CertificateLabel, sizeof request->sco.CertificateLabel);
    text_of(application, cno->ApplName, sizeof cno->ApplName);
    snprintf(manager->last_connection, sizeof manager->last_connection,
             "%s %s APPLTAG(%s) CONNAME(%.100s) CCDT(%.*s) SSLPEER(%.*s) CERTLABL(%s) KEYRPWD(%.*s)",
             cno->Options & MQCNO_CLIENT_BINDING ? "CLIENT" : "ANY",
             cno->Options & MQCNO_RECONNECT_DISABLED ? "NORECONNECT" : "RECONNECT", application, hosts,
             (int)cno->CCDTUrlLength, cno->CCDTUrlPtr ? cno->CCDTUrlPtr : "",
             (int)request->cd.SSLPeerNameLength,
             request->cd.SSLPeerNamePtr ? (char *)request->cd.SSLPeerNamePtr : "", label,
             (int)request->sco.KeyRepoPasswordLength,
             request->sco.KeyRepoPasswordPtr ? (char *)request->sco.KeyRepoPasswordPtr : "");
}

static struct connection *new_connection(struct manager *manager, const struct request *request)
{
    struct connection *connection = calloc(1, sizeof *connection);
    release_the_dead(manager);
    connection->file = open_manager_file(manager->name, 0);
    for (int i = 0; !connection->client; i++) {
        struct flock byte = {.l_type = F_WRLCK, .l_start = i, .l_len = 1};
        if (i == MAX_CLIENTS)
            abort();
        if (!manager->clients[i].is_used && !fcntl(connection->file, F_OFD_SETLK, &byte))
            connection->client = &manager->clients[i];
    }
    connection->client->is_used = true;
    connection->manager = manager;
    connection->thread = pthread_self();
    connection->is_foreign = getpid() != manager->administrator;
    connection->sharing = request->cno.Options & (MQCNO_HANDLE_SHARE_BLOCK | MQCNO_HANDLE_SHARE_NO_BLOCK);
    connection->max_length = INT32_MAX;
    if (request->cno.ClientConnPtr) {
        MQLONG asked = request->cd.MaxMsgLength, allowed = manager->channel_max_length;
        connection->max_length = asked < allowed ? asked : allowed;
    }
    pthread_mutex_init(&connection->in_call, NULL);
    return connection;
}

EXPORT void MQCONNX(PMQCHAR name, PMQCNO options, PMQHCONN handle, PMQLONG code, PMQLONG reason)
{
    struct call call = {.name = "MQCONNX", .code = code, .reason = reason};
    struct request request = {0};
    char text[NAME];
    text_of(text, name, MQ_Q_MGR_NAME_LENGTH);
    *code = MQCC_FAILED;
    *handle = MQHC_UNUSABLE_HCONN;
    if ((*reason = read_request(&request, options)))
        return;
    bool is_shared = request.cno.Options & (MQCNO_HANDLE_SHARE_BLOCK | MQCNO_HANDLE_SHARE_NO_BLOCK);
    if (!is_shared && connection_of(unshared)) {
        *handle = unshared, *code = MQCC_WARNING, *reason = MQRC_ALREADY_CONNECTED;
        return;
    }
    if (!(call.manager = map_manager(text, false))) {
        *reason = MQRC_Q_MGR_NAME_ERROR;
        return;
    }
    lock(call.manager);
    bool is_administrator = getpid() == call.manager->administrator;
    if (!inject(&call, false) && !inject(&call, true)
        && (is_administrator || !(*reason = admit(call.manager, &request)))) {
        if (!is_administrator)
            describe(call.manager, &request);
        *handle = add_connection(new_connection(call.manager, &request));
        *code = MQCC_OK;
        unshared = is_shared ? unshared : *handle;
    }
    unlock(call.manager);
}

EXPORT void MQCONN(PMQCHAR name, PMQHCONN handle, PMQLONG code, PMQLONG reason)
{
    MQCNO options = {MQCNO_DEFAULT};
    MQCONNX(name, &options, handle, code, reason);
}

EXPORT void MQDISC(PMQHCONN handle, PMQLONG code, PMQLONG reason)
{
    struct call call = {.name = "MQDISC", .code = code, .reason = reason};
    if (enter(&call, *handle)) {
        struct client *client = call.connection->client;
        if (client->work)
            note_violation(call.manager, "MQDISC with work open");
        end_work(call.manager, client, true);
        release(call.manager, client);
        call.connection->client = NULL;
        leave(&call, MQRC_NONE);
    }
    if (*reason == MQRC_NONE || *reason == MQRC_CONNECTION_BROKEN) {
        remove_connection(*handle);
        *handle = MQHC_UNUSABLE_HCONN;
    }
}

EXPORT void MQCMIT(MQHCONN handle, PMQLONG code, PMQLONG reason)
{
    struct call call = {.name = "MQCMIT", .code = code, .reason = reason};
    if (!enter(&call, handle))
        return;
    if (call.connection->is_foreign && call.connection->client->work) {
        call.manager->last_commit = now();
        call.manager->commits++;
    }
    end_work(call.manager, call.connection->client, true);
    leave(&call, MQRC_NONE);
}

EXPORT void MQBACK(MQHCONN handle, PMQLONG code, PMQLONG reason)
{
    struct call call = {.name = "MQBACK", .code = code, .reason = reason};
    if (!enter(&call, handle))
        return;
    end_work(call.manager, call.connection->client, false);
    leave(&call, MQRC_NONE);
}
