/* One queue bound to Widget and one to Gadget, each receiving only its own; and a message filter. */
#include "handle.h"

static void bind_queue(const char *queue, const char *key)
{
    trommel_binding binding = TROMMEL_INIT(trommel_binding);
    binding.exchange = trommel_str("prices");
    binding.queue = trommel_str(queue);
    binding.key = trommel_str(key);
    MUST(trommel_engine_bind(engine, &binding, &error));
}

static bool mqput(trommel_put *put, trommel_mqmd *md)
{
    (void)md;
    printf("  put to %s\n", put->queue.data);
    return true;
}

static void send_on(const char *label, const char *queue)
{
    trommel_mqmd md;
    trommel_mqmd_init(&md);
    puts(label);
    finish(handle(queue, &md, NULL, 0));
}

int main(void)
{
    MUST(trommel_engine_new(NULL, &engine, &error));
    MUST(trommel_scratch_new(&scratch, &error));
    MUST(trommel_message_new(&message, &error));

    MUST(trommel_engine_declare_exchange(engine, trommel_str("prices"), TROMMEL_EXCHANGE_DIRECT,
                                         trommel_str(NULL), &error));
    bind_queue("widgets", "Widget");
    bind_queue("gadgets", "Gadget");
    const char *keys[] = {"Widget", "Gadget", "Gizmo"};
    for (int i = 0; i < 3; i++) {
        MUST(trommel_message_set_exchange(message, trommel_str("prices"), &error));
        MUST(trommel_message_set_routing_key(message, trommel_str(keys[i]), &error));
        send_on(keys[i], ""); /* it was on no queue */
    }

    /* A router with one route that discards the rest is a message filter. */
    trommel_route bargains = {trommel_str("discount > 0"), trommel_str("bargains")};
    MUST(trommel_engine_add_router(engine, trommel_str("widgets"), &bargains, 1,
                                   trommel_str("discard:"), &error));
    trommel_message_clear(message);
    for (int discount = 0; discount <= 10; discount += 10) {
        MUST(trommel_message_set_integer(message, trommel_str("discount"), discount, &error));
        send_on(discount ? "10% off" : "full price", "widgets");
    }
    trommel_counters counters = TROMMEL_INIT(trommel_counters);
    MUST(trommel_engine_counters(engine, &counters, &error));
    printf("discarded: %zu\n", (size_t)counters.discarded);

    trommel_message_free(message);
    trommel_scratch_free(scratch);
    trommel_engine_free(engine);
}
