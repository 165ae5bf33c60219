/*
 * Priority filters and queues. Three threads work off the orders of one EOIO context, which a new
 * filter moves to a high-priority queue in mid-stream. The order holds, even across a retry.
 */
#include "example.h"

#include <pthread.h>

enum { WORKERS = 3 };

static trommel_engine *engine;

static void *work(void *unused)
{
    trommel_worker *worker;
    uint64_t order;
    MUST(trommel_worker_new(engine, &worker, &error));
    while (trommel_worker_take(worker, -1, &order, NULL) == TROMMEL_OK) {
        bool fails = order == 2 && trommel_worker_attempt(worker) == 1;
        printf("order %d from %s%s\n", (int)order, trommel_worker_queue(worker), fails ? ": retry" : "");
        MUST(trommel_worker_finish(worker, fails ? TROMMEL_RETRY : TROMMEL_ACKNOWLEDGE, &error));
    }
    trommel_worker_free(worker);
    return unused;
}

static void enqueue(const trommel_message *message, trommel_scratch *scratch, uint64_t order)
{
    const trommel_outcome *outcome;
    trommel_placement placement = TROMMEL_INIT(trommel_placement);
    MUST(trommel_engine_process(engine, message, scratch, &outcome, &error));
    MUST(trommel_outcome_placement(outcome, &placement, &error));
    MUST(trommel_engine_enqueue(engine, placement.queue, order, 1000, &error));
}

static void favour_the_shop(void)
{
    trommel_address shop = {.service = trommel_str("SHOP")};
    trommel_filter filter = TROMMEL_INIT(trommel_filter);
    filter.name = trommel_str("shop-orders");
    filter.sender = &shop;
    filter.eoio_queue = trommel_str("ORDERS*");
    filter.prefix = trommel_str("XBQ1");
    MUST(trommel_engine_add_filter(engine, &filter, &error));
}

static void show_queues(const char *context)
{
    trommel_queue_list *list;
    MUST(trommel_engine_list_queues(engine, trommel_str(context), &list, &error));
    for (size_t i = 0; i < trommel_queue_list_count(list); i++) {
        trommel_queue_status status = TROMMEL_INIT(trommel_queue_status);
        MUST(trommel_queue_list_get(list, i, &status, &error));
        printf("%s holds %d%s\n", status.name, (int)status.depth,
               status.state == TROMMEL_QUEUE_STOPPED ? ", and is stopped" : "");
    }
    trommel_queue_list_free(list);
}

int main(void)
{
    trommel_scratch *scratch;
    trommel_message *message;
    MUST(trommel_engine_new(NULL, &engine, &error));
    MUST(trommel_scratch_new(&scratch, &error));
    MUST(trommel_message_new(&message, &error));

    trommel_xi xi = TROMMEL_INIT(trommel_xi);
    xi.qos = TROMMEL_QOS_EOIO;
    xi.context = trommel_str("ORDERS1");
    xi.sender.service = trommel_str("SHOP");
    MUST(trommel_message_set_xi(message, &xi, &error));
    for (uint64_t order = 1; order <= 5; order++) {
        if (order == 4)
            favour_the_shop();
        enqueue(message, scratch, order);
    }
    show_queues("ORDERS1");

    char *report;
    MUST(trommel_engine_test_filters(engine, message, 0, TROMMEL_FORMAT_TEXT, &report, &error));
    fputs(report, stdout);
    trommel_string_free(report);

    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        if (pthread_create(&threads[i], NULL, work, NULL))
            abort();
    trommel_engine_close_queues(engine); /* the workers end when nothing is left */
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);

    trommel_leftovers *leftovers;
    MUST(trommel_engine_shut_down_queues(engine, 0, &leftovers, &error));
    printf("%zu left over\n", trommel_leftovers_count(leftovers));
    trommel_leftovers_free(leftovers);
    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
