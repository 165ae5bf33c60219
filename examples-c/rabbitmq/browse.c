/* Lists a queue's messages with their text and 32-bit headers, and leaves them:  browse URL QUEUE */
#include "broker.h"

static void print_headers(amqp_table_t headers)
{
    for (int i = 0; i < headers.num_entries; i++) {
        amqp_field_value_t value = headers.entries[i].value;
        if (value.kind != AMQP_FIELD_KIND_UTF8 && value.kind != AMQP_FIELD_KIND_I32)
            continue;
        putchar(' ');
        print_bytes(stdout, headers.entries[i].key);
        putchar('=');
        if (value.kind == AMQP_FIELD_KIND_UTF8)
            print_bytes(stdout, value.value.bytes);
        else
            printf("%ld", (long)value.value.i32);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: browse URL QUEUE\n", stderr);
        return 2;
    }
    amqp_connection_state_t broker = open_broker(argv[1]);
    for (;;) {
        amqp_message_t message;
        amqp_maybe_release_buffers(broker);
        amqp_rpc_reply_t got = amqp_basic_get(broker, CHANNEL, amqp_cstring_bytes(argv[2]), 0);
        check_reply(got, "get a message");
        if (got.reply.id == AMQP_BASIC_GET_EMPTY_METHOD)
            break;
        check_reply(amqp_read_message(broker, CHANNEL, &message, 0), "read a message");
        print_id(&message.properties);
        if (message.properties._flags & AMQP_BASIC_HEADERS_FLAG)
            print_headers(message.properties.headers);
        putchar('\n');
        amqp_destroy_message(&message);
    }
    close_broker(broker); /* Nothing was acknowledged, so all of it goes back. */
}
