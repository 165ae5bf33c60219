/* Subscribing as MQSUB does, deliveries, commands, durable state, providers and proxies. */
#include "check.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static trommel_scratch *scratch;

static void subscribing_in_bulk(void)
{
    /* A program built against a later header has a longer stride. */
    struct { trommel_subscription known; uint64_t later; } wanted[] = {
        {subscription_to("star", "a*", NULL), 0}, {subscription_to("star", "b", NULL), 0},
        {subscription_to("level", "+/b", "qty IS NULL"), 0}};
    trommel_engine *engine = new_engine("");
    uint64_t ids[3];
    wanted[0].known.flags = TROMMEL_SUBSCRIPTION_CHAR_WILDCARDS;
    wanted[0].known.size = wanted[1].known.size = sizeof *wanted;
    FAILS(trommel_engine_subscribe_all(engine, &wanted->known, 3, ids, &error), TROMMEL_INVALID_ARGUMENT, 0, "differ");
    wanted[2].known.size = sizeof *wanted;
    CHECK(trommel_engine_subscribe_all(engine, &wanted->known, 3, ids, &error) == TROMMEL_REFUSED);
    CHECK(trommel_error_index(error) == 1 && trommel_error_reason(error) == 2432);
    trommel_error_free(error);
    CHECK(ids[0] && !ids[1] && ids[2] && trommel_engine_subscription_count(engine) == 2);
    EQUAL(publish(engine, "{\"topic\":\"abc/b\"}"), "star level ");

    trommel_subscription brief = subscription_to("brief", "z", NULL);
    brief.expiry = 1;
    OK(trommel_engine_subscribe(engine, &brief, NULL, &error));
    nanosleep(&(struct timespec){.tv_nsec = 250000000}, NULL);
    OK(trommel_engine_remove_expired(engine, &error));
    CHECK(trommel_engine_subscription_count(engine) == 2);
    trommel_engine_free(engine);
}

static void deliveries_follow_the_subscription(void)
{
    trommel_engine *engine = new_engine("durable.in_memory = true\n[[topic]]\nname = 'PAY'\nstring = 'pay'");
    trommel_message *message = new_message("{\"topic\":\"pay/eu\",\"md\":{\"Report\":2304,\"Priority\":4,\"Persistence\":1}}");
    trommel_subscription wanted = subscription_to("desk", "+", NULL);
    trommel_put put = TROMMEL_INIT(trommel_put);
    const trommel_outcome *outcome;
    trommel_mqmd md;
    uint64_t id, same;
    wanted.topic_object = S("PAY");
    wanted.flags = TROMMEL_SUBSCRIPTION_DURABLE;
    wanted.destination = S("OLD");
    wanted.queue_manager = S("QM2");
    wanted.sub_user_data = S("note");
    wanted.correl_id = trommel_strn("\xff\0\1", 3);
    wanted.persistence = TROMMEL_PERSISTENCE_NEVER;
    wanted.user_data = 42;
    FAILS(trommel_engine_sub(engine, &wanted, TROMMEL_SUB_RESUME, &id, NULL, &error), TROMMEL_NOT_FOUND, 2428, "");
    OK(trommel_engine_sub(engine, &wanted, TROMMEL_SUB_CREATE, &id, NULL, &error));

    wanted = subscription_to("desk", NULL, NULL);
    wanted.destination = S("NEW");
    wanted.priority = TROMMEL_PRIORITY_FIXED + 10;
    FAILS(trommel_engine_sub(engine, &wanted, TROMMEL_SUB_ALTER, &same, NULL, &error), TROMMEL_INVALID_ARGUMENT, 0, "`priority`");
    wanted.priority = TROMMEL_PRIORITY_FIXED + 0;
    FAILS(trommel_engine_sub(engine, &wanted, TROMMEL_SUB_ALTER, &same, NULL, &error), TROMMEL_REFUSED, 2429, "");
    OK(trommel_engine_close(engine, id, &error));
    OK(trommel_engine_sub(engine, &wanted, TROMMEL_SUB_CREATE_OR_ALTER, &same, NULL, &error));
    uint64_t casual = subscribe(engine, NULL, "pay/#", NULL);

    trommel_mqmd_init(&md);
    OK(trommel_engine_process(engine, message, scratch, &outcome, &error));
    trommel_engine_free(engine);
    OK(trommel_outcome_put(outcome, 0, message, &put, &md, &error));
    CHECK(same == id && put.id == id && put.user_data == 42 && put.name.length == 4);
    CHECK(put.durable && put.required && put.may_dead_letter);
    EQUAL(put.name.data, "desk");
    EQUAL(put.queue.data, "NEW");
    EQUAL(put.queue_manager.data, "QM2");
    EQUAL(put.sub_user_data.data, "note");
    CHECK(md.Version == 2 && md.Report == 0 && md.Priority == 0 && md.Persistence == 0);
    CHECK(!memcmp(md.CorrelId, "\xff\0\1\0", 4));

    OK(trommel_outcome_put(outcome, 1, message, &put, &md, &error));
    CHECK(put.id == casual && !put.durable && !put.required && put.may_dead_letter && !*put.name.data);
    FAILS(trommel_outcome_put(outcome, 2, message, &put, &md, &error), TROMMEL_INVALID_ARGUMENT, 0, "`index`");
    trommel_message_free(message);
}

static size_t replayed;

/* Returns the outcome of a Publish command. */
static const trommel_outcome *command(trommel_engine *engine, const char *elements, trommel_status status,
                                      const char *completion)
{
    trommel_message *message = new_message("{}"), *reply;
    const trommel_outcome *outcome;
    trommel_replay *replay;
    trommel_reason warning;
    trommel_mqmd md;
    char folder[200], buffer[300];
    sprintf(folder, "<psc>%s</psc>", elements);
    trommel_mqmd_init(&md);
    memcpy(md.Format, "MQHRF2  ", 8);
    memcpy(md.ReplyToQ, "IN", 2);
    md.MsgId[0] = 7;
    OK(trommel_message_set_mq(message, &md, buffer, put_rfh2(buffer, folder, ""), &error));
    FAILS(trommel_engine_command(engine, message, scratch, &reply, &outcome, &replay, &warning, &error), status, 0, "");
    replayed = trommel_replay_count(replay);
    trommel_replay_free(replay);
    if (outcome)
        OK(trommel_engine_retain(engine, message, outcome, &error));
    CHECK((warning != 0) == !strcmp(completion, "warning"));
    sprintf(folder, "Root.MQRFH2.pscr.Completion = '%s'", completion);
    OK(trommel_message_md(reply, &md, &error));
    CHECK(evaluate(folder, reply) == TROMMEL_TRUE && md.CorrelId[0] == 7);
    trommel_message_free(reply);
    trommel_message_free(message);
    return outcome;
}

static void commands(void)
{
    static const char publication[] = "<Command>Publish</Command><Topic>a</Topic><PubOpt>RetainPub</PubOpt>";
    static const char cancellation[] = "<Command>DeregSub</Command><Topic>a</Topic>";
    trommel_engine *engine = new_engine("");
    command(engine, "<Topic>a</Topic>", TROMMEL_REFUSED, "error");
    trommel_engine_free(engine);
    engine = new_engine("durable.in_memory = true");
    CHECK(command(engine, "<Topic>a</Topic>", TROMMEL_OK, "ok") == NULL && replayed == 0);
    CHECK(trommel_outcome_subscriber_count(command(engine, publication, TROMMEL_OK, "ok")) == 1);
    command(engine, cancellation, TROMMEL_OK, "ok");
    CHECK(command(engine, "<Topic>a</Topic>", TROMMEL_OK, "ok") == NULL && replayed == 1);
    command(engine, cancellation, TROMMEL_OK, "ok");
    command(engine, cancellation, TROMMEL_REFUSED, "error");
    trommel_engine_free(engine);
}

static void a_durable_subscription_survives_a_kill(void)
{
    trommel_engine_options options = TROMMEL_INIT(trommel_engine_options);
    trommel_subscription wanted = subscription_to("desk", "a", "Body.a > 5");
    trommel_engine *engine;
    trommel_provider *provider;
    trommel_reason warning;
    uint64_t id;
    int status;
    options.state_file = temporary("state");
    wanted.flags = TROMMEL_SUBSCRIPTION_DURABLE;
    pid_t child = fork();
    if (child == 0) {
        options.flags = TROMMEL_ENGINE_CONTENT_FILTERING;
        OK(trommel_engine_new(&options, &engine, &error));
        OK(trommel_engine_subscribe(engine, &wanted, NULL, &error));
        subscribe(engine, "passing", "a", NULL);
        raise(SIGKILL);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status));

    OK(trommel_engine_new(&options, &engine, &error));
    OK(trommel_engine_sub(engine, &wanted, TROMMEL_SUB_RESUME, &id, &warning, &error));
    CHECK(warning == 2551);
    EQUAL(publish(engine, "{\"topic\":\"a\",\"body\":\"<a>9</a>\"}"), "2551");
    FAILS(trommel_provider_new(S("p"), 33, 1, &provider, &error), TROMMEL_INVALID_ARGUMENT, 0, "evaluation_threads");
    OK(trommel_provider_new(S("p"), 0, 0, &provider, &error));
    FAILS(trommel_engine_detach(engine, provider, &error), TROMMEL_NOT_FOUND, 0, "not attached");
    CHECK(!trommel_provider_is_active(provider, engine));
    OK(trommel_engine_attach(engine, provider, &error));
    CHECK(trommel_provider_is_active(provider, engine));
    trommel_provider_free(provider);
    EQUAL(publish(engine, "{\"topic\":\"a\",\"body\":\"<a>9</a>\"}"), "desk ");
    trommel_engine_free(engine);

    options.state_file = write_file("damaged", "This is not a state file.");
    FAILS(trommel_engine_new(&options, &engine, &error), TROMMEL_FILE_ERROR, 0, "damaged");
}

static void nesting_under_a_forced_topic_is_warned_of(void)
{
    trommel_engine *engine = new_engine(
        "topic = [{ name = 'UP', string = 'a', cluster = 'EAST', proxy_sub = 'force' },"
        " { name = 'LOW', string = 'a/b', cluster = 'WEST' }]");
    trommel_warnings *warnings;
    OK(trommel_engine_warnings(engine, &warnings, &error));
    EQUAL(trommel_error_code(trommel_warnings_get(warnings, 0)), "AMQ5968");
    trommel_warnings_free(warnings);
    OK(trommel_engine_define_topic(engine, S("MORE"), S("a/\"c\""), S("{\"cluster\":\"WEST\"}"), &warnings, &error));
    CONTAINS(trommel_error_text(trommel_warnings_get(warnings, 0)), "MORE");
    trommel_warnings_free(warnings);
    FAILS(trommel_engine_define_topic(engine, S("X"), S("x"), S("{\"clustr\":\"W\"}"), &warnings, &error),
          TROMMEL_INVALID_ARGUMENT, 0, "clustr");
    OK(trommel_engine_delete_topic(engine, S("MORE"), &error));
    FAILS(trommel_engine_delete_topic(engine, S("MORE"), &error), TROMMEL_NOT_FOUND, 0, "MORE");
    trommel_engine_free(engine);
}

static void publications_follow_proxies_between_two_nodes(void)
{
    trommel_engine *a = new_engine("node.name = 'A'"), *b = new_engine("node.name = 'B'");
    trommel_message *message = new_message("{\"topic\":\"pay/eu\"}");
    trommel_publish_options options = TROMMEL_INIT(trommel_publish_options);
    trommel_subscription local = subscription_to("local", "pay/eu", NULL);
    trommel_put forward = TROMMEL_INIT(trommel_put);
    trommel_mqmd md;
    trommel_mqmd_init(&md);
    trommel_proxy proxy = TROMMEL_INIT(trommel_proxy);
    const trommel_outcome *outcome;
    trommel_proxies *changes;
    trommel_text route[20];
    OK(trommel_engine_link(a, S("B"), &error));
    OK(trommel_engine_link(b, S("A"), &error));
    subscribe(b, "desk", "pay/#", NULL);
    local.flags = TROMMEL_SUBSCRIPTION_LOCAL_ONLY;
    OK(trommel_engine_subscribe(b, &local, NULL, &error));
    OK(trommel_engine_take_proxy_changes(b, &changes, &error));
    OK(trommel_proxies_get(changes, 0, &proxy, &error));
    CHECK(trommel_proxies_count(changes) == 1 && proxy.action == TROMMEL_PROXY_SUBSCRIBE);
    OK(trommel_engine_receive_proxies(a, S("B"), &proxy, 1, &error));

    OK(trommel_engine_process(a, message, scratch, &outcome, &error));
    OK(trommel_outcome_put(outcome, 0, message, &forward, &md, &error));
    CHECK(trommel_outcome_put_count(outcome) == 1 && forward.kind == TROMMEL_PUT_FORWARD && !*forward.cluster.data);
    EQUAL(forward.name.data, "B");
    options.flags = TROMMEL_PUBLISH_LOCAL_ONLY | TROMMEL_PUBLISH_WARN_IF_UNMATCHED;
    OK(trommel_engine_process_with(a, message, &options, scratch, &outcome, &error));
    CHECK(trommel_outcome_put_count(outcome) == 0 && trommel_outcome_warning(outcome) == 2550);

    for (size_t i = 0; i < COUNT(route); i++)
        route[i] = S(i + 1 < COUNT(route) ? "A" : "B");
    options = (trommel_publish_options){.size = sizeof options, .neighbour = S("A"), .route = route, .route_count = 1};
    OK(trommel_engine_process_with(b, message, &options, scratch, &outcome, &error));
    EQUAL(names_in(outcome), "desk ");
    options.route_count = COUNT(route);
    FAILS(trommel_engine_process_with(b, message, &options, scratch, &outcome, &error), TROMMEL_REFUSED, 2541, "");

    OK(trommel_engine_resynchronise(a, S("B"), NULL, 0, &error));
    OK(trommel_engine_process(a, message, scratch, &outcome, &error));
    CHECK(trommel_outcome_put_count(outcome) == 0);
    OK(trommel_engine_resynchronise(a, S("B"), &proxy, 1, &error));
    OK(trommel_engine_process(a, message, scratch, &outcome, &error));
    CHECK(trommel_outcome_put_count(outcome) == 1);
    OK(trommel_engine_unlink(a, S("B"), &error));
    FAILS(trommel_engine_receive_proxies(a, S("B"), &proxy, 1, &error), TROMMEL_NOT_FOUND, 0, "not linked");

    trommel_proxies_free(changes);
    trommel_message_free(message);
    trommel_engine_free(a);
    trommel_engine_free(b);
}

int main(void)
{
    scratch = new_scratch();
    subscribing_in_bulk();
    deliveries_follow_the_subscription();
    commands();
    a_durable_subscription_survives_a_kill();
    nesting_under_a_forced_topic_is_warned_of();
    publications_follow_proxies_between_two_nodes();
    trommel_scratch_free(scratch);
    puts("ok");
}
