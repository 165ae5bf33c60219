/* What the RabbitMQ examples share: a connection with one channel, and printing. */
#ifndef BROKER_H
#define BROKER_H

#include <amqp.h>
#include <amqp_tcp_socket.h>
#include <stdio.h>
#include <stdlib.h>

#define CHANNEL 1

static inline void check_status(int status, const char *deed)
{
    if (status < 0) {
        fprintf(stderr, "cannot %s: %s\n", deed, amqp_error_string2(status));
        exit(1);
    }
}

/* Senders choose these bytes, so none of them may steer the terminal. */
static inline void print_bytes(FILE *to, amqp_bytes_t bytes)
{
    for (size_t i = 0; i < bytes.len; i++) {
        unsigned char byte = ((const unsigned char *)bytes.bytes)[i];
        fprintf(to, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
}

static inline void print_id(const amqp_basic_properties_t *properties)
{
    int has_id = properties->_flags & AMQP_BASIC_MESSAGE_ID_FLAG;
    fputs("  ", stdout);
    print_bytes(stdout, has_id ? properties->message_id : amqp_cstring_bytes("(no id)"));
}

static inline void check_reply(amqp_rpc_reply_t reply, const char *deed)
{
    if (reply.reply_type == AMQP_RESPONSE_NORMAL)
        return;
    if (reply.reply_type == AMQP_RESPONSE_LIBRARY_EXCEPTION)
        check_status(reply.library_error, deed);
    fprintf(stderr, "cannot %s: ", deed);
    if (reply.reply.id == AMQP_CHANNEL_CLOSE_METHOD)
        print_bytes(stderr, ((amqp_channel_close_t *)reply.reply.decoded)->reply_text);
    else if (reply.reply.id == AMQP_CONNECTION_CLOSE_METHOD)
        print_bytes(stderr, ((amqp_connection_close_t *)reply.reply.decoded)->reply_text);
    fputc('\n', stderr);
    exit(1);
}

static inline amqp_connection_state_t open_broker(char *url)
{
    struct amqp_connection_info to;
    amqp_connection_state_t broker = amqp_new_connection();
    amqp_socket_t *socket = broker ? amqp_tcp_socket_new(broker) : NULL;
    check_status(amqp_parse_url(url, &to), "read the URL");
    check_status(to.ssl ? AMQP_STATUS_UNSUPPORTED : AMQP_STATUS_OK, "use amqps:// in this example");
    check_status(socket ? amqp_socket_open(socket, to.host, to.port) : AMQP_STATUS_NO_MEMORY,
                 "connect");
    check_reply(amqp_login(broker, to.vhost, 0, AMQP_DEFAULT_FRAME_SIZE, 0, AMQP_SASL_METHOD_PLAIN,
                           to.user, to.password),
                "log in");
    amqp_channel_open(broker, CHANNEL);
    check_reply(amqp_get_rpc_reply(broker), "open a channel");
    return broker;
}

static inline void close_broker(amqp_connection_state_t broker)
{
    check_reply(amqp_channel_close(broker, CHANNEL, AMQP_REPLY_SUCCESS), "close the channel");
    check_reply(amqp_connection_close(broker, AMQP_REPLY_SUCCESS), "disconnect");
    amqp_destroy_connection(broker);
}

#endif
