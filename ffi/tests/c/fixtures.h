/*
 * Good arguments for the program that tests/main/arguments.rs writes. GOOD_<parameter's name> comes
 * before GOOD_<its type>. Outputs, sized structs, enums and numbers need no entry.
 */
#include "check.h"

#define GOOD_count 1
#define GOOD_index 0
#define GOOD_context NULL
#define GOOD_md (&good.md)
#define GOOD_void good.bytes
#define GOOD_path DATA "payments.jsonl"
#define GOOD_string NULL
#define GOOD_json S("{}")
#define GOOD_attributes S("{}")
#define GOOD_messages (&good.message)
#define GOOD_queue S("XBT10000")
#define GOOD_trommel_address (&good.address)
#define GOOD_trommel_route (&good.route)
#define GOOD_trommel_leftovers good.leftovers
#define GOOD_trommel_queue_list good.list
#define GOOD_trommel_worker good.worker
#define GOOD_trommel_text S("a")
#define GOOD_trommel_log_callback NULL
#define GOOD_trommel_builder NULL
#define GOOD_trommel_models NULL
#define GOOD_trommel_engine good.engine
#define GOOD_trommel_matches good.matches
#define GOOD_trommel_message good.message
#define GOOD_trommel_outcome good.outcome
#define GOOD_trommel_provider good.provider
#define GOOD_trommel_proxies good.proxies
#define GOOD_trommel_reader good.reader
#define GOOD_trommel_replay good.replay
#define GOOD_trommel_scratch good.scratch
#define GOOD_trommel_selector good.selector
#define GOOD_trommel_set good.set
#define GOOD_trommel_subscriptions good.subscriptions
#define GOOD_trommel_warnings good.warnings

/* The error must name the parameter, or something else was wrong with the call. */
#define REFUSED(call, name) FAILS(call, TROMMEL_INVALID_ARGUMENT, 0, name)
#define ALLOWED(call, name) \
    CHECK((call) != TROMMEL_INTERNAL_ERROR && !strstr(trommel_error_text(error), name))

static int cases;

static struct {
    trommel_mqmd md;
    char bytes[8];
    trommel_address address;
    trommel_route route;
    trommel_engine *engine;
    trommel_leftovers *leftovers;
    trommel_queue_list *list;
    trommel_worker *worker;
    trommel_message *message;
    trommel_provider *provider;
    trommel_proxies *proxies;
    trommel_reader *reader;
    trommel_replay *replay;
    trommel_scratch *scratch, *for_matches, *for_outcome;
    trommel_selector *selector;
    trommel_set *set;
    trommel_subscriptions *subscriptions;
    trommel_warnings *warnings;
    const trommel_matches *matches;
    const trommel_outcome *outcome;
} good;

static void set_up(void)
{
    trommel_proxy proxy = TROMMEL_INIT(trommel_proxy);
    trommel_mqmd_init(&good.md);
    good.engine = new_engine("node = { name = 'A', children = ['B'] }\n"
                             "replication = [{ source = 'Q', targets = ['R'] }]");
    OK(trommel_worker_new(good.engine, &good.worker, &error));
    OK(trommel_engine_enqueue(good.engine, GOOD_queue, 1, 0, &error));
    OK(trommel_engine_list_queues(good.engine, S(NULL), &good.list, &error));
    OK(trommel_engine_shut_down_queues(good.engine, 0, &good.leftovers, &error));
    good.message = new_message("{\"topic\":\"a\",\"queue\":\"Q\",\"properties\":{\"n\":1}}");
    good.scratch = new_scratch();
    good.for_matches = new_scratch();
    good.for_outcome = new_scratch();
    subscribe(good.engine, "all", NULL, NULL);
    OK(trommel_engine_subscriptions(good.engine, &good.subscriptions, &error));
    OK(trommel_engine_proxies(good.engine, &good.proxies, &error));
    OK(trommel_proxies_get(good.proxies, 0, &proxy, &error));
    proxy.neighbour = S("A");
    OK(trommel_engine_receive_proxies(good.engine, S("B"), &proxy, 1, &error));
    OK(trommel_provider_new(S("p"), 1, 1, &good.provider, &error));
    OK(trommel_reader_open(GOOD_path, &good.reader, &error));
    OK(trommel_selector_compile(S("a"), NULL, &good.selector, &error));
    OK(trommel_selector_check(good.selector, NULL, &good.warnings, &error));
    OK(trommel_set_new(NULL, &good.set, &error));
    OK(trommel_set_match(good.set, good.message, good.for_matches, &good.matches, &error));
    OK(trommel_message_set_retain(good.message, 1, &error));
    OK(trommel_engine_process(good.engine, good.message, good.for_outcome, &good.outcome, &error));
    OK(trommel_engine_retain(good.engine, good.message, good.outcome, &error));
    OK(trommel_engine_replay(good.engine, subscribe(good.engine, "late", "a", NULL), &good.replay, &error));
}

static void tear_down(void)
{
    trommel_engine_free(good.engine);
    trommel_leftovers_free(good.leftovers);
    trommel_queue_list_free(good.list);
    trommel_worker_free(good.worker);
    trommel_message_free(good.message);
    trommel_provider_free(good.provider);
    trommel_proxies_free(good.proxies);
    trommel_reader_free(good.reader);
    trommel_replay_free(good.replay);
    trommel_scratch_free(good.scratch);
    trommel_scratch_free(good.for_matches);
    trommel_scratch_free(good.for_outcome);
    trommel_selector_free(good.selector);
    trommel_set_free(good.set);
    trommel_subscriptions_free(good.subscriptions);
    trommel_warnings_free(good.warnings);
    cases++;
}
