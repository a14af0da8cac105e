/* For `top`: what only a runtime's socket tells. */
#include "watch/inquirer.h"

#include "peers/overview.h"

#include <pthread.h>

/* An answer that is this much overdue is no longer shown as the present state. */
static const int64_t PATIENCE_NS = TCT_S;

static struct {
    char name[TCT_NAME_SIZE]; /* these two are set before the thread starts */
    int64_t interval_ns;

    pthread_mutex_t lock;
    json_t *overview; /* or NULL, and then the error says why */
    struct tct_error error;
    int64_t time_ns;
} inquirer = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *inquire(void *unused)
{
    struct remote remote = {.name = inquirer.name};
    for (;; cli_sleep_until(cli_now() + inquirer.interval_ns)) {
        struct tct_error error = {0};
        if (!remote.peer)
            tct_peer_open(remote.name, 0, &remote.peer, &error);
        json_t *overview = remote.peer ? overview_ask(&remote, &error) : NULL;
        pthread_mutex_lock(&inquirer.lock);
        json_decref(inquirer.overview);
        inquirer.overview = overview;
        inquirer.error = error;
        inquirer.time_ns = cli_now();
        pthread_mutex_unlock(&inquirer.lock);
    }
    return unused;
}

static void begin(const char *name, int64_t interval_ns)
{
    snprintf(inquirer.name, sizeof inquirer.name, "%s", name);
    inquirer.interval_ns = interval_ns > 100 * TCT_MS ? interval_ns : 100 * TCT_MS;
    inquirer.error = (struct tct_error){.message = "the runtime has not answered yet"};
    inquirer.time_ns = cli_now();
    pthread_t thread;
    if (pthread_create(&thread, NULL, inquire, NULL) == 0)
        pthread_detach(thread);
    else
        inquirer.error = (struct tct_error){TCT_HOST_REFUSED, 0, "cannot start the thread that asks for them"};
}

/* With the lock held. Returns NULL if the answer can be shown. */
static const char *objection_to_answer(const json_t *report)
{
    if (!inquirer.overview)
        return inquirer.error.message;
    if (cli_now() - inquirer.time_ns > inquirer.interval_ns + PATIENCE_NS)
        return "the runtime is not answering; its process may be stopped";
    const bool is_same = number_at(inquirer.overview, "pid") == number_at(report, "pid");
    return is_same ? NULL : "the runtime has restarted, and has not answered yet";
}

void inquirer_print(FILE *out, const json_t *report, int64_t interval_ns)
{
    if (!*inquirer.name)
        begin(text_at(report, "name"), interval_ns);
    pthread_mutex_lock(&inquirer.lock);
    const char *objection = objection_to_answer(report);
    if (!objection) {
        overview_print_params(out, inquirer.overview);
        overview_print_peers(out, inquirer.overview);
    } else if (json_array_size(value_at(report, "params")) > 0 || sum_of(value_at(report, "channels"), "peers") > 0) {
        fprintf(out, "\nParameters' values and peers are not shown: %s\n", objection);
    }
    pthread_mutex_unlock(&inquirer.lock);
}
