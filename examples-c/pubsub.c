/* Publish/subscribe as a queue manager does it: providers, MQSUB, commands, deliveries, proxies. */
#include "example.h"

static const char config[] = "[node]\n"
                             "name = 'QM1'\n"
                             "[[topic]]\n"
                             "name = 'PAYMENTS'\n"
                             "string = 'payments'\n"
                             "cluster = 'EAST'\n"
                             "npmsg_dlv = 'all-dur'\n";

static trommel_engine *engine;
static trommel_scratch *scratch;
static trommel_message *message;

static void log_line(void *stream, trommel_log_level level, const char *text)
{
    fprintf(stream, "[%s] %s\n", level == TROMMEL_LOG_ERROR ? "error" : "warning", text);
}

static void load(const char *file)
{
    trommel_reader *reader;
    MUST(trommel_reader_open(file, &reader, &error));
    MUST(trommel_reader_next(reader, message, &error));
    trommel_reader_free(reader);
}

/* With a state_file in the engine's options, this subscription would outlive a restart. */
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
    const trommel_outcome *none;
    trommel_message *reply;
    size_t length;
    load(DATA "register.dmpmqmsg");
    MUST(trommel_engine_command(engine, message, scratch, &reply, &none, NULL, &error));
    const char *buffer = trommel_message_buffer(reply, &length);
    /* The folder follows the MQRFH2's 36 fixed bytes and its own length. */
    printf("reply: %.*s\n", (int)length - 40, buffer + 40);
    trommel_message_free(reply);
}

/* Stands in for MQPUT1 under syncpoint. */
static bool put(const char *queue, const trommel_mqmd *md, const char *full_queue)
{
    bool is_full = strcmp(queue, full_queue) == 0;
    printf("  put to %s with priority %d%s\n", queue, (int)md->Priority, is_full ? ": full" : "");
    return !is_full;
}

static void publish(const char *full_queue)
{
    const trommel_outcome *outcome;
    MUST(trommel_engine_process(engine, message, scratch, &outcome, &error));
    for (size_t i = 0; i < trommel_outcome_put_count(outcome); i++) {
        trommel_put copy = TROMMEL_INIT(trommel_put);
        trommel_mqmd md;
        trommel_mqmd_init(&md);
        MUST(trommel_outcome_put(outcome, i, message, &copy, &md, &error));
        if (!put(copy.queue.data, &md, full_queue) && copy.required) {
            printf("  back out: the topic demands the delivery to %s\n", copy.name.data);
            return;
        }
    }
    puts("  commit");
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
    load(DATA "payments.dmpmqmsg");
    publish("");
    publish("DESK.FR");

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
