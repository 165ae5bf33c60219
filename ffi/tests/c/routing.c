/* Priority filters and queues, exchanges, routers and replication. */
#include "check.h"

static trommel_engine *engine;
static trommel_scratch *scratch;

/* The outcome as JSON, valid until the next call. */
static const char *decided(const char *envelope)
{
    static char line[2000];
    trommel_message *message = new_message(envelope);
    const trommel_outcome *outcome;
    char *json;
    trommel_engine_process(engine, message, scratch, &outcome, NULL);
    OK(trommel_outcome_json(outcome, &json, &error));
    snprintf(line, sizeof line, "%s", json);
    trommel_string_free(json);
    trommel_message_free(message);
    return line;
}

#define FROM_SHOP "{\"xi\":{\"sender\":{\"party\":\"CLNT100\"}},\"body\":\"<a/>\"}"

static void filters_have_a_life_cycle(void)
{
    trommel_address shop[] = {{.service = S("SHOP")}, {.party = S("CLNT100")}};
    trommel_filter filter = TROMMEL_INIT(trommel_filter);
    char *text;
    engine = new_engine("priority.filter = [{ name = 'all', prefix = 'XBT9' }]");
    filter.name = S("shop");
    filter.sender_id = S("SHOP");
    filter.prefix = S("XBT1");
    FAILS(trommel_engine_add_filter(engine, &filter, &error), TROMMEL_NOT_FOUND, 2085, "SHOP");
    OK(trommel_engine_define_id(engine, S("SHOP"), shop, 2, &error));
    OK(trommel_engine_add_filter(engine, &filter, &error));
    CONTAINS(decided(FROM_SHOP), "XBT90000");
    OK(trommel_engine_move_filter(engine, S("shop"), 1, &error));
    CONTAINS(decided(FROM_SHOP), "XBT10000");

    filter.size_test = TROMMEL_SIZE_LARGER;
    filter.size_kb = 1;
    FAILS(trommel_engine_change_filter(engine, &filter, &error), TROMMEL_REFUSED, 2042, "active");
    OK(trommel_engine_deactivate_filter(engine, S("shop"), &error));
    OK(trommel_engine_change_filter(engine, &filter, &error));
    OK(trommel_engine_activate_filter(engine, S("shop"), &error));
    CONTAINS(decided(FROM_SHOP), "XBT90000");

    trommel_message *message = new_message(FROM_SHOP);
    OK(trommel_engine_test_filters(engine, message, 0, TROMMEL_FORMAT_JSON, &text, &error));
    CONTAINS(text, "{\"filter\":\"shop\",\"code\":\"size\"");
    trommel_string_free(text);
    OK(trommel_engine_set_large_message_kb(engine, 2, &error));
    OK(trommel_engine_test_filters(engine, message, 2049, TROMMEL_FORMAT_TEXT, &text, &error));
    CONTAINS(text, "XBTL0000");
    trommel_string_free(text);
    trommel_message_free(message);

    FAILS(trommel_engine_delete_filter(engine, S("EO_MSG_SIZE_LIMIT"), &error), TROMMEL_REFUSED, 0, "built-in");
    FAILS(trommel_engine_delete_id(engine, S("SHOP"), &error), TROMMEL_REFUSED, 2042, "uses it");
    OK(trommel_engine_delete_filter(engine, S("all"), &error));
    CONTAINS(decided(FROM_SHOP), "\"filter\":null,\"prefix\":\"XBTI\"");
    OK(trommel_engine_reset_filters(engine, &error));
    OK(trommel_engine_filters(engine, &text, &error));
    CHECK(strstr(text, "\"name\":\"all\"") && !strstr(text, "shop"));
    trommel_string_free(text);

    filter.priority = 5;
    FAILS(trommel_engine_add_filter(engine, &filter, &error), TROMMEL_INVALID_ARGUMENT, 0, "SETS_PRIORITY");
    trommel_engine_free(engine);
}

static void a_failed_message_blocks_only_its_context(void)
{
    trommel_queue_status status = TROMMEL_INIT(trommel_queue_status);
    trommel_leftovers *leftovers;
    trommel_worker *worker;
    uint64_t token;
    size_t retried;
    engine = new_engine("priority.max_messages = 3");
    OK(trommel_worker_new(engine, &worker, &error));
    OK(trommel_engine_enqueue(engine, S("XBQIA"), 1, 0, &error));
    OK(trommel_engine_enqueue(engine, S("XBQIA"), 2, 0, &error));
    OK(trommel_engine_enqueue(engine, S("XBQIB"), 3, 0, &error));
    FAILS(trommel_engine_enqueue(engine, S("XBTI0000"), 4, 5, &error), TROMMEL_REFUSED, 2053, "max_messages");
    FAILS(trommel_engine_enqueue(engine, S("ORDERS"), 4, 0, &error), TROMMEL_REFUSED, 2152, "prefix");

    OK(trommel_worker_take(worker, 0, &token, &error));
    FAILS(trommel_worker_take(worker, 0, &token, &error), TROMMEL_IN_USE, 0, "holds");
    OK(trommel_worker_finish(worker, TROMMEL_FAIL, &error));
    FAILS(trommel_worker_finish(worker, TROMMEL_FAIL, &error), TROMMEL_NO_MESSAGE, 0, "holds no");
    OK(trommel_worker_take(worker, 0, &token, &error));
    CHECK(token == 3);
    OK(trommel_worker_finish(worker, TROMMEL_CANCEL, &error));
    FAILS(trommel_worker_take(worker, 1, &token, &error), TROMMEL_NO_MESSAGE, 2033, "");
    OK(trommel_engine_queue_status(engine, S("XBQIA"), &status, &error));
    CHECK(status.state == TROMMEL_QUEUE_FAILED && status.depth == 2 && !strcmp(status.name, "XBQIA"));
    OK(trommel_engine_find_failed(engine, S("XBQIA"), &token, &error));
    CHECK(token == 1);

    OK(trommel_engine_retry_failed(engine, S("XBQIA"), &retried, &error));
    OK(trommel_worker_take(worker, 0, &token, &error));
    CHECK(retried == 1 && token == 1 && trommel_worker_attempt(worker) == 2);
    trommel_worker_free(worker);
    OK(trommel_engine_cancel_failed(engine, S("XBQIA"), &token, &error));
    FAILS(trommel_engine_cancel_failed(engine, S("XBQIA"), &token, &error), TROMMEL_NO_MESSAGE, 0, "");

    OK(trommel_engine_shut_down_queues(engine, 0, &leftovers, &error));
    CHECK(trommel_leftovers_count(leftovers) == 1 && trommel_leftovers_token(leftovers, 0) == 2);
    EQUAL(trommel_leftovers_queue(leftovers, 0), "XBQIA");
    CHECK(trommel_leftovers_outstanding(leftovers) == 0);
    trommel_leftovers_free(leftovers);
    trommel_engine_free(engine);
}

static void a_worker_outlives_its_engine(void)
{
    trommel_worker *worker;
    uint64_t token;
    engine = new_engine("");
    OK(trommel_worker_new(engine, &worker, &error));
    OK(trommel_engine_enqueue(engine, S("XBT10000"), 7, 0, &error));
    trommel_engine_free(engine);
    OK(trommel_worker_take(worker, -1, &token, &error));
    OK(trommel_worker_finish(worker, TROMMEL_ACKNOWLEDGE, &error));
    FAILS(trommel_worker_take(worker, -1, &token, &error), TROMMEL_CLOSED, 2162, "closed");
    CHECK(token == 7);
    trommel_worker_free(worker);
}

#define TO_X(region) "{\"exchange\":\"x\",\"properties\":{\"region\":\"" region "\"}}"

static void exchanges_and_routers_change_at_run_time(void)
{
    trommel_binding eu = TROMMEL_INIT(trommel_binding), rest = eu;
    trommel_route routes[] = {{S("n > 5"), S("BIG")}, {S("n > 1"), S("MID")}};
    engine = new_engine("");
    OK(trommel_engine_declare_exchange(engine, S("x"), TROMMEL_EXCHANGE_HEADERS, S("y"), &error));
    OK(trommel_engine_declare_exchange(engine, S("y"), TROMMEL_EXCHANGE_FANOUT, S(NULL), &error));
    eu.exchange = S("x"), eu.queue = S("EU"), eu.arguments = S("{\"region\":\"EU\"}");
    rest.exchange = S("y"), rest.queue = S("REST"), rest.selector = S("region <> 'UK'");
    OK(trommel_engine_bind(engine, &eu, &error));
    OK(trommel_engine_bind(engine, &rest, &error));
    CONTAINS(decided(TO_X("EU")), "\"queues\":[\"EU\"]");
    CONTAINS(decided(TO_X("UK")), "\"queues\":[]");
    OK(trommel_engine_unbind(engine, &eu, &error));
    CONTAINS(decided(TO_X("EU")), "\"queues\":[\"REST\"]");
    OK(trommel_engine_delete_exchange(engine, S("x"), &error));
    CONTAINS(decided(TO_X("EU")), "{\"reason\":2085");
    rest.selector = S("region ==");
    FAILS(trommel_engine_bind(engine, &rest, &error), TROMMEL_SELECTOR_ERROR, 2459, "REST");

    OK(trommel_engine_add_router(engine, S("IN.*"), routes, 2, S("REPAIR"), &error));
    CONTAINS(decided("{\"queue\":\"IN.A\",\"properties\":{\"n\":9}}"), "\"queues\":[\"BIG\"]");
    CONTAINS(decided("{\"queue\":\"IN.A\"}"), "\"queues\":[\"REPAIR\"]");
    OK(trommel_engine_remove_router(engine, S("IN.*"), &error));
    CONTAINS(decided("{\"queue\":\"IN.A\",\"topic\":\"a\"}"), "\"queues\":[]");
    trommel_engine_free(engine);
}

static void a_copy_shares_the_buffer_and_fits_a_version_1_descriptor(void)
{
    enum { MQMD_LENGTH_1 = 324 };
    trommel_put copy = TROMMEL_INIT(trommel_put);
    const trommel_outcome *outcome;
    const char *body = "<Paid/>";
    trommel_mqmd md, before;
    char *json;
    engine = new_engine("[[replication]]\nname = 'audit'\nsource = 'Q'\ntargets = ['A', 'B']\n"
                        "ClearROCOA = true\nContext = 'Identity'\nMustDuplicate = true");
    trommel_message *message = new_message("{\"queue\":\"Q\"}");
    trommel_mqmd_init(&md);
    md.Version = 1;
    md.Report = 0x900;
    before = md;
    OK(trommel_message_set_mq(message, &md, body, 7, &error));
    OK(trommel_engine_process(engine, message, scratch, &outcome, &error));
    CHECK(!memcmp(&md, &before, sizeof md) && trommel_outcome_put_count(outcome) == 2);

    trommel_mqmd *small = malloc(MQMD_LENGTH_1);
    memcpy(small, &md, MQMD_LENGTH_1);
    OK(trommel_outcome_put(outcome, 1, message, &copy, small, &error));
    memcpy(&md, small, MQMD_LENGTH_1);
    free(small);
    CHECK(md.Version == 1 && md.Report == 0x800 && copy.buffer == body && copy.length == 7);
    CHECK(copy.put_options == 0x400 && copy.open_options == 0x410 && copy.required);
    EQUAL(copy.queue.data, "B");
    FAILS(trommel_outcome_put(outcome, 2, message, &copy, &md, &error), TROMMEL_INVALID_ARGUMENT, 0, "index");

    CHECK(trommel_engine_rule_hits(engine, S("audit")) == 1);
    OK(trommel_engine_counters_json(engine, &json, &error));
    CONTAINS(json, "\"copies\":2,\"skips\":0,\"rules\":{\"audit\":1}");
    trommel_string_free(json);
    trommel_message_free(message);
    trommel_engine_free(engine);
}

int main(void)
{
    scratch = new_scratch();
    filters_have_a_life_cycle();
    a_failed_message_blocks_only_its_context();
    a_worker_outlives_its_engine();
    exchanges_and_routers_change_at_run_time();
    a_copy_shares_the_buffer_and_fits_a_version_1_descriptor();
    trommel_scratch_free(scratch);
    puts("ok");
}
