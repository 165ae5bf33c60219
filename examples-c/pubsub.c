/* Publish/subscribe as a queue manager does it: providers, MQSUB, commands, deliveries, proxies. */
#include "handle.h"

static const char config[] = "[durable]\n"
                             "in_memory = true\n"
                             "[node]\n"
                             "name = 'QM1'\n"
                             "[[topic]]\n"
                             "name = 'PAYMENTS'\n"
                             "string = 'payments'\n"
                             "cluster = 'EAST'\n"
                             "npmsg_dlv = 'all-dur'\n";

static const char *full_queue = "";

static void log_line(void *stream, trommel_log_level level, const char *text)
{
    fprintf(stream, "[%s] %s\n", level == TROMMEL_LOG_ERROR ? "error" : "warning", text);
}

/* Stands in for MQGET. */
static size_t mqget(const char *file, trommel_mqmd *md, char *buffer, size_t capacity)
{
    trommel_reader *reader;
    size_t length;
    trommel_mqmd_init(md);
    MUST(trommel_reader_open(file, &reader, &error));
    MUST(trommel_reader_get(reader, md, buffer, capacity, &length, &error));
    trommel_reader_free(reader);
    return length;
}

/* With a state_file in place of in_memory, this subscription would outlive a restart. */
static void open_the_desk(void)
{
    trommel_subscription desk = TROMMEL_INIT(trommel_subscription);
    desk.name = trommel_str("french-desk");
    desk.topic = trommel_str("payments/sepa/+");
    desk.selector = trommel_str("Body.Payment.Creditor.Country = 'FR'");
    desk.destination = trommel_str("DESK.FR");
    desk.flags = TROMMEL_SUBSCRIPTION_DURABLE;
    desk.priority = TROMMEL_PRIORITY_FIXED + 9;

    uint64_t id;
    trommel_reason warning;
    trommel_error *refusal;
    if (trommel_engine_sub(engine, &desk, TROMMEL_SUB_CREATE_OR_RESUME, &id, &warning, &refusal)) {
        report("french-desk is refused:", refusal);
        return;
    }
    printf("french-desk is open, with %s\n", trommel_reason_name(warning));
    MUST(trommel_engine_close(engine, id, &error));
}

static void register_by_command(void)
{
    trommel_message *reply;
    trommel_replay *replay;
    trommel_mqmd md;
    char command[1024];
    size_t length = mqget(DATA "register.dmpmqmsg", &md, command, sizeof command);
    MUST(trommel_message_set_mq(message, &md, command, length, &error));
    MUST(trommel_engine_command(engine, message, scratch, &reply, &outcome, &replay, NULL, &error));
    printf("%zu retained publications to deliver\n", trommel_replay_count(replay));
    trommel_replay_free(replay);
    const char *buffer = trommel_message_buffer(reply, &length);
    /* The folder follows the MQRFH2's 36 fixed bytes and its own length. */
    printf("reply: %.*s\n", (int)length - 40, buffer + 40);
    trommel_message_free(reply);
}

static bool mqput(trommel_put *put, trommel_mqmd *md)
{
    bool is_full = strcmp(put->queue.data, full_queue) == 0;
    printf("  put to %s with priority %d%s\n", put->queue.data, (int)md->Priority,
           is_full ? ": full" : "");
    return !is_full;
}

static void publish(void)
{
    trommel_mqmd md;
    char payment[1024];
    size_t length = mqget(DATA "payments.dmpmqmsg", &md, payment, sizeof payment);
    finish(handle("PAYMENTS.IN", &md, payment, length));
}

static void send_proxies(void)
{
    trommel_proxies *changes;
    MUST(trommel_engine_take_proxy_changes(engine, &changes, &error));
    for (size_t i = 0; i < trommel_proxies_count(changes); i++) {
        trommel_proxy proxy = TROMMEL_INIT(trommel_proxy);
        MUST(trommel_proxies_get(changes, i, &proxy, &error));
        printf("to cluster %s: %s %s\n", proxy.cluster.data,
               proxy.action == TROMMEL_PROXY_CANCEL ? "cancel" : "subscribe", proxy.topic.data);
    }
    trommel_proxies_free(changes);
}

int main(void)
{
    trommel_engine_options options = TROMMEL_INIT(trommel_engine_options);
    trommel_provider *first, *standby;
    trommel_warnings *warnings;
    options.config_text = trommel_str(config);
    MUST(trommel_log_set_callback(TROMMEL_LOG_WARNING, log_line, stdout, &error));
    MUST(trommel_engine_new(&options, &engine, &error));
    MUST(trommel_scratch_new(&scratch, &error));
    MUST(trommel_message_new(&message, &error));

    puts("-- A content filter needs a provider");
    open_the_desk();
    MUST(trommel_provider_new(trommel_str("first"), 2, 1, &first, &error));
    MUST(trommel_provider_new(trommel_str("standby"), 1, 1, &standby, &error));
    MUST(trommel_engine_attach(engine, first, &error));
    MUST(trommel_engine_attach(engine, standby, &error));
    open_the_desk();

    puts("-- A subscriber registers with a <psc> command");
    register_by_command();

    puts("-- A payment is delivered; then a durable subscriber's queue is full");
    publish();
    full_queue = "DESK.FR";
    publish();

    puts("-- Proxy subscriptions, before and after PROXYSUB(FORCE)");
    send_proxies();
    MUST(trommel_engine_define_topic(engine, trommel_str("PAYMENTS"), trommel_str("payments"),
                                     trommel_str("{\"cluster\":\"EAST\",\"proxy_sub\":\"force\"}"),
                                     &warnings, &error));
    trommel_warnings_free(warnings);
    send_proxies();

    puts("-- The providers leave");
    MUST(trommel_engine_detach(engine, first, &error));
    MUST(trommel_engine_detach(engine, standby, &error));
    open_the_desk();

    trommel_provider_free(first);
    trommel_provider_free(standby);
    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
