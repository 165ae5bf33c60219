/* Publishes one persistent XML message:  publish URL QUEUE ID BODY [HEADER=TEXT...] */
#include <string.h>

#include "broker.h"

#define MOST_HEADERS 32

int main(int argc, char **argv)
{
    amqp_table_entry_t headers[MOST_HEADERS];
    int count = 0;
    for (char *equals; 5 + count < argc && count < MOST_HEADERS; count++) {
        if (!(equals = strchr(argv[5 + count], '=')))
            break;
        *equals = '\0';
        headers[count].key = amqp_cstring_bytes(argv[5 + count]);
        headers[count].value.kind = AMQP_FIELD_KIND_UTF8;
        headers[count].value.value.bytes = amqp_cstring_bytes(equals + 1);
    }
    if (argc != 5 + count) {
        fputs("usage: publish URL QUEUE ID BODY [HEADER=TEXT...]\n", stderr);
        return 2;
    }
    amqp_basic_properties_t properties = {
        ._flags = AMQP_BASIC_CONTENT_TYPE_FLAG | AMQP_BASIC_DELIVERY_MODE_FLAG
            | AMQP_BASIC_MESSAGE_ID_FLAG | AMQP_BASIC_HEADERS_FLAG,
        .content_type = amqp_cstring_bytes("application/xml"),
        .delivery_mode = AMQP_DELIVERY_PERSISTENT,
        .message_id = amqp_cstring_bytes(argv[3]),
        .headers = { count, headers },
    };
    amqp_connection_state_t broker = open_broker(argv[1]);
    amqp_bytes_t queue = amqp_cstring_bytes(argv[2]);
    amqp_queue_declare(broker, CHANNEL, queue, /* passive */ 1, 0, 0, 0, amqp_empty_table);
    check_reply(amqp_get_rpc_reply(broker), "find the queue");
    check_status(amqp_basic_publish(broker, CHANNEL, amqp_empty_bytes, queue, 0, 0, &properties,
                                    amqp_cstring_bytes(argv[4])),
                 "publish");
    close_broker(broker);
}
