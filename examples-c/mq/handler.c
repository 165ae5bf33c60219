/*
 * Gets from an IBM MQ queue, puts where trommel says, and commits:
 *
 *     cc handler.c -I/opt/mqm/inc -L/opt/mqm/lib64 -lmqm_r $(pkg-config --cflags --libs trommel)
 *     handler CONFIG QMGR QUEUE BACKOUT_QUEUE
 *
 * It ends on SIGTERM or SIGINT, or with status 1 when the connection does: start it again.
 */
#include <cmqc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <trommel.h>
#include <unistd.h>

enum { BACKOUT_THRESHOLD = 5 };

static trommel_engine *engine;
static trommel_scratch *scratch;
static trommel_message *message;
static const trommel_outcome *outcome;
static MQHCONN hconn;
static MQLONG code, reason;
static volatile sig_atomic_t stopping;

static void stop(int signal) { stopping = signal; }

/* An exit without MQDISC commits nothing. */
static void must(const char *call)
{
    if (code == MQCC_FAILED) {
        fprintf(stderr, "%s: reason %d\n", call, (int)reason);
        MQBACK(hconn, &code, &reason);
        exit(1);
    }
}

static bool refused(trommel_error *error)
{
    fprintf(stderr, "%s\n", trommel_error_rendered(error));
    trommel_error_free(error);
    return false;
}

static bool put1(const char *queue, const char *manager, MQMD *md, MQLONG options,
                 const void *buffer, size_t length)
{
    MQOD od = {MQOD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    memcpy(od.ObjectName, queue, strnlen(queue, MQ_Q_NAME_LENGTH));
    memcpy(od.ObjectQMgrName, manager, strnlen(manager, MQ_Q_MGR_NAME_LENGTH));
    pmo.Options = options | MQPMO_SYNCPOINT | MQPMO_SYNC_RESPONSE | MQPMO_FAIL_IF_QUIESCING;
    MQPUT1(hconn, &od, md, &pmo, (MQLONG)length, (void *)buffer, &code, &reason);
    if (code == MQCC_FAILED)
        fprintf(stderr, "MQPUT1 to %s: reason %d\n", queue, (int)reason);
    return code != MQCC_FAILED;
}

static bool mqput(trommel_put *put, MQMD *md)
{
    bool is_put = put1(put->queue.data, put->queue_manager.data, md, put->put_options, put->buffer,
                       put->length);
    put->required |= reason == MQRC_BACKED_OUT; /* the get is undone too */
    return is_put;
}

/* Returns whether to commit. */
static bool handle(const char *queue, MQMD *md, const void *buffer, size_t length)
{
    trommel_error *error;
    if (trommel_message_set_mq(message, md, buffer, length, &error)
        || trommel_message_set_queue(message, trommel_str(queue), &error)
        || trommel_engine_process(engine, message, scratch, &outcome, &error))
        return refused(error);
    for (size_t i = 0; i < trommel_outcome_put_count(outcome); i++) {
        trommel_put put = TROMMEL_INIT(trommel_put);
        if (trommel_outcome_put(outcome, i, message, &put, md, &error)
            || trommel_outcome_put_bytes(outcome, i, message, md, &put.buffer, &put.length, &error))
            return refused(error);
        if (!mqput(&put, md) && put.required)
            return false;
    }
    return true;
}

/* Moving a message aside is no second arrival or delivery. */
static bool set_aside(const char *queue, MQMD *md, const void *buffer, size_t length)
{
    md->Report &= ~(MQRO_COA_WITH_FULL_DATA | MQRO_COD_WITH_FULL_DATA);
    return put1(queue, "", md, MQPMO_SET_ALL_CONTEXT, buffer, length);
}

int main(int argc, char **argv)
{
    trommel_error *error;
    if (argc != 5)
        return fputs("usage: handler CONFIG QMGR QUEUE BACKOUT_QUEUE\n", stderr), 2;
    if (trommel_engine_open(argv[1], &engine, &error) || trommel_scratch_new(&scratch, &error)
        || trommel_message_new(&message, &error))
        return refused(error), 2;
    signal(SIGTERM, stop);
    signal(SIGINT, stop);

    MQCHAR48 manager = "";
    MQCNO cno = {MQCNO_DEFAULT};
    MQOD od = {MQOD_DEFAULT};
    MQHOBJ input;
    memcpy(manager, argv[2], strnlen(argv[2], sizeof manager));
    memcpy(od.ObjectName, argv[3], strnlen(argv[3], sizeof od.ObjectName));
    cno.Options = MQCNO_RECONNECT_DISABLED;
    MQCONNX(manager, &cno, &hconn, &code, &reason);
    must("MQCONNX");
    MQOPEN(hconn, &od, MQOO_INPUT_SHARED | MQOO_FAIL_IF_QUIESCING, &input, &code, &reason);
    must("MQOPEN");

    char *buffer = NULL;
    for (MQLONG capacity = 0, length; !stopping;) {
        MQMD md = {MQMD_DEFAULT}; /* fresh, or MQGET would seek the last message's ids */
        MQGMO gmo = {MQGMO_DEFAULT};
        md.Version = MQMD_VERSION_2;
        gmo.Options = MQGMO_SYNCPOINT | MQGMO_WAIT | MQGMO_PROPERTIES_FORCE_MQRFH2
            | MQGMO_FAIL_IF_QUIESCING;
        gmo.WaitInterval = 1000;
        MQGET(hconn, input, &md, &gmo, capacity, buffer, &length, &code, &reason);
        if (reason == MQRC_TRUNCATED_MSG_FAILED && !(buffer = realloc(buffer, capacity = length)))
            abort();
        if (reason == MQRC_TRUNCATED_MSG_FAILED || reason == MQRC_NO_MSG_AVAILABLE)
            continue;
        must("MQGET");
        MQLONG backouts = md.BackoutCount;
        if (backouts >= BACKOUT_THRESHOLD ? set_aside(argv[4], &md, buffer, length)
                                          : handle(argv[3], &md, buffer, length)) {
            MQCMIT(hconn, &code, &reason); /* after a warning the message comes again */
            must("MQCMIT");
        } else {
            MQBACK(hconn, &code, &reason);
            must("MQBACK");
            usleep(backouts < BACKOUT_THRESHOLD ? 50000 << backouts : 900000);
        }
    }
    MQDISC(&hconn, &code, &reason);
    free(buffer);
    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
