/* Replies as messages. */
#include "data/peers/wire.h"

#include "base/error.h"
#include "hal/descriptor.h"
#include "hal/socket.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    INLINE_BYTES = 4096
};

static_assert((int)REPLY_FDS < (int)HAL_MESSAGE_FDS, "a long reply needs one more descriptor");

void reply_clear(struct reply *reply)
{
    json_decref(reply->body);
    for (size_t i = 0; i < reply->fd_count; i++)
        hal_close(&reply->fds[i]);
    *reply = (struct reply){0};
}

enum tct_status reply_fill(struct reply *reply, json_t *body, struct tct_error *error)
{
    json_decref(reply->body);
    reply->body = body;
    return body ? TCT_OK : FAIL_NO_MEMORY(error);
}

/* Takes the document over. `message` has the descriptors. */
static int send_document(int fd, json_t *document, struct hal_message message)
{
    char *text = json_dumps(document, JSON_COMPACT);
    json_decref(document);
    if (!text)
        return ENOMEM;
    char pointer[] = "{\"attached\":true}";
    int attachment = -1;
    int failure = 0;
    message.bytes = text;
    if (strlen(text) > INLINE_BYTES) {
        failure = hal_attachment_make(text, strlen(text), &attachment);
        message.fds[message.fd_count++] = attachment;
        message.bytes = pointer;
    }
    message.size = strlen(message.bytes);
    if (!failure)
        failure = hal_socket_send(fd, &message);
    hal_close(&attachment);
    free(text);
    return failure;
}

int wire_send_reply(int fd, json_int_t id, const struct reply *reply)
{
    struct hal_message message = {.fd_count = reply->fd_count};
    memcpy(message.fds, reply->fds, sizeof reply->fds);
    return send_document(fd, json_pack("{sI sO?}", "id", id, "body", reply->body), message);
}

int wire_send_refusal(int fd, json_int_t id, const struct tct_error *refusal)
{
    return send_document(fd, json_pack("{sI si ss}", "id", id, "status", refusal->status, "message", refusal->message),
                         (struct hal_message){0});
}

/* Returns NULL if it is not JSON. An attachment is taken out of the message. */
static json_t *load_document(struct hal_message *message)
{
    json_t *document = message->size <= INLINE_BYTES ? json_loadb(message->bytes, message->size, 0, NULL) : NULL;
    if (!json_object_get(document, "attached") || message->fd_count == 0)
        return document;
    json_decref(document);
    FILE *file = fdopen(message->fds[message->fd_count - 1], "r");
    if (!file)
        return NULL;
    message->fd_count--;
    document = json_loadf(file, 0, NULL);
    fclose(file);
    return document;
}

static bool unpack_reply(json_t *document, json_int_t *id, struct reply *reply, struct tct_error *refusal)
{
    int status = TCT_OK;
    const char *text = "";
    *refusal = (struct tct_error){0};
    if (json_unpack(document, "{sI s?i s?s}", "id", id, "status", &status, "message", &text) != 0 || status < 0)
        return false;
    if (status != TCT_OK)
        error_set(refusal, (enum tct_status)status, 0, "%s", text);
    reply->body = json_incref(json_object_get(document, "body"));
    return true;
}

int wire_receive_reply(int fd, json_int_t *id, struct reply *reply, struct tct_error *refusal)
{
    char bytes[INLINE_BYTES];
    struct hal_message message = {bytes, sizeof bytes, .fd_count = HAL_MESSAGE_FDS};
    *reply = (struct reply){0};
    int failure = hal_socket_receive(fd, &message);
    if (failure)
        return failure;
    json_t *document = load_document(&message);
    if (message.has_lost_fds)
        failure = EMFILE;
    else if (message.fd_count > REPLY_FDS || !unpack_reply(document, id, reply, refusal))
        failure = EPROTO;
    json_decref(document);
    for (size_t i = 0; i < message.fd_count; i++) {
        if (failure)
            hal_close(&message.fds[i]);
        else
            reply->fds[reply->fd_count++] = message.fds[i];
    }
    return failure;
}

enum tct_status request_unpack(json_t *request, struct tct_error *error, const char *format, ...)
{
    json_error_t mismatch;
    va_list places;
    va_start(places, format);
    const int failed = json_vunpack_ex(request, &mismatch, 0, format, places);
    va_end(places);
    return failed ? FAIL(error, TCT_INVALID, "the request is malformed: %s", mismatch.text) : TCT_OK;
}
