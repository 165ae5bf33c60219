/* Eight threads match while one changes subscriptions and another the configuration. */
#include "check.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { READERS = 8, CHANGES = 150 };

static trommel_engine *engine;
static trommel_set *set;
static trommel_message *message;
static pthread_barrier_t start;
static atomic_int writers = 2;
/* No match that starts after a removal may report what was removed. */
static _Atomic uint64_t last_unsubscribed, last_removed;

/* Each configuration has a pair of subscriptions, which a message sees both or neither of. */
#define PAIR(name, threads)                                                        \
    "content_filtering = { enabled = true, evaluation_threads = " threads " }\n"   \
    "subscription = [{ id = '" name "1', selector = 'Body.a = 9', user_data = 1 }," \
    " { id = '" name "2', topic = 'a', user_data = 1 }]"

static void *change_subscriptions(void *unused)
{
    trommel_subscription passing = subscription_to("passing", "a", "Body.a > 5");
    pthread_barrier_wait(&start);
    for (int i = 0; i < CHANGES; i++) {
        uint64_t subscribed, added;
        passing.user_data = 2;
        OK(trommel_engine_subscribe(engine, &passing, &subscribed, &error));
        OK(trommel_set_add(set, passing.selector, NULL, 2, &added, &error));
        CONTAINS(publish(engine, "{\"topic\":\"a\",\"body\":\"<a>9</a>\"}"), "passing");
        sched_yield();
        OK(trommel_engine_unsubscribe(engine, subscribed, &error));
        OK(trommel_set_remove(set, added, &error));
        last_unsubscribed = subscribed;
        last_removed = added;
    }
    writers--;
    return unused;
}

static void *change_configuration(void *unused)
{
    trommel_engine_options options = TROMMEL_INIT(trommel_engine_options);
    pthread_barrier_wait(&start);
    for (int i = 0; i < CHANGES; i++) {
        options.config_text = S(i % 2 ? PAIR("x", "1") : PAIR("y", "2"));
        OK(trommel_engine_reload(engine, &options, &error));
        sched_yield();
    }
    writers--;
    return unused;
}

static void check_outcome(const trommel_outcome *outcome, uint64_t unsubscribed)
{
    const char *names = names_in(outcome);
    size_t configured = 0;
    CHECK(strstr(names, "steady ") && (strstr(names, "x1 x2 ") || strstr(names, "y1 y2 ")));
    for (size_t i = 0; i < trommel_outcome_subscriber_count(outcome); i++) {
        uint64_t kind = trommel_outcome_subscriber_user_data(outcome, i);
        configured += kind == 1;
        CHECK(kind != 2 || trommel_outcome_subscriber_id(outcome, i) > unsubscribed);
    }
    CHECK(configured == 2);
}

static void *match(void *processed)
{
    trommel_scratch *scratch = new_scratch();
    trommel_message *both[] = {message, message};
    const trommel_outcome *outcomes[2];
    const trommel_matches *matches;
    pthread_barrier_wait(&start);
    do {
        uint64_t unsubscribed = last_unsubscribed, removed = last_removed;
        OK(trommel_engine_process(engine, message, scratch, outcomes, &error));
        check_outcome(outcomes[0], unsubscribed);
        OK(trommel_engine_process_batch(engine, both, 2, scratch, outcomes, &error));
        check_outcome(outcomes[1], unsubscribed);
        *(uint64_t *)processed += 3;

        OK(trommel_set_match(set, message, scratch, &matches, &error));
        const trommel_match *found = trommel_matches_array(matches);
        CHECK(found[0].user_data == 1 && trommel_matches_count(matches) <= 2);
        CHECK(trommel_matches_count(matches) == 1 || found[1].id > removed);
        sched_yield();
    } while (writers > 0);
    trommel_scratch_free(scratch);
    return NULL;
}

int main(void)
{
    pthread_t threads[READERS + 2];
    uint64_t processed[READERS + 2] = {0}, total = CHANGES;
    trommel_counters counters = TROMMEL_INIT(trommel_counters);
    engine = new_engine(PAIR("x", "1"));
    message = new_message("{\"topic\":\"a\",\"body\":\"<a>9</a>\"}");
    subscribe(engine, "steady", "#", "Body.a < 10");
    OK(trommel_set_new(NULL, &set, &error));
    OK(trommel_set_add(set, S("Body.a < 10"), NULL, 1, NULL, &error));

    CHECK(!pthread_barrier_init(&start, NULL, COUNT(threads)));
    for (size_t t = 0; t < COUNT(threads); t++) {
        void *(*work)(void *) = t == 0 ? change_subscriptions : t == 1 ? change_configuration : match;
        CHECK(!pthread_create(&threads[t], NULL, work, &processed[t]));
    }
    for (size_t t = 0; t < COUNT(threads); t++) {
        CHECK(!pthread_join(threads[t], NULL));
        total += processed[t];
    }
    OK(trommel_engine_counters(engine, &counters, &error));
    CHECK(counters.messages == total && counters.refused == 0);

    trommel_engine_free(engine);
    trommel_set_free(set);
    trommel_message_free(message);
    puts("ok");
}
