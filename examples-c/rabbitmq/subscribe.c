/* Makes a queue, sends a relay one request, and prints the answer:
 *   subscribe URL USER CONTROL_QUEUE QUEUE REQUEST */
#include "broker.h"

/* RabbitMQ hands what is sent here straight back to this channel. */
#define REPLIES "amq.rabbitmq.reply-to"

int main(int argc, char **argv)
{
    if (argc != 6) {
        fputs("usage: subscribe URL USER CONTROL_QUEUE QUEUE REQUEST\n", stderr);
        return 2;
    }
    amqp_connection_state_t broker = open_broker(argv[1]);
    amqp_queue_declare(broker, CHANNEL, amqp_cstring_bytes(argv[4]), 0, /* durable */ 1, 0, 0,
                       amqp_empty_table);
    check_reply(amqp_get_rpc_reply(broker), "declare the queue");
    amqp_basic_consume(broker, CHANNEL, amqp_cstring_bytes(REPLIES), amqp_empty_bytes, 0,
                       /* no_ack */ 1, 0, amqp_empty_table);
    check_reply(amqp_get_rpc_reply(broker), "listen for the answer");

    amqp_basic_properties_t properties = {
        ._flags = AMQP_BASIC_USER_ID_FLAG | AMQP_BASIC_REPLY_TO_FLAG,
        .user_id = amqp_cstring_bytes(argv[2]), /* The broker checks it against the login. */
        .reply_to = amqp_cstring_bytes(REPLIES),
    };
    check_status(amqp_basic_publish(broker, CHANNEL, amqp_empty_bytes, amqp_cstring_bytes(argv[3]),
                                    0, 0, &properties, amqp_cstring_bytes(argv[5])),
                 "send the request");

    amqp_envelope_t answer;
    struct timeval patience = { .tv_sec = 30 };
    check_reply(amqp_consume_message(broker, &answer, &patience, 0), "get the answer");
    fputs("  ", stdout);
    print_bytes(stdout, answer.message.body);
    putchar('\n');
    amqp_destroy_envelope(&answer);
    close_broker(broker);
}
