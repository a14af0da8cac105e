/* What the command line of `tactus replay` asks for. */
#include "run/replay_request.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static enum exit_status take_until(struct replay_request *request, const char *text)
{
    const char *colon = strrchr(text, ':');
    const char *digits = colon ? colon + 1 : text;
    char *end;
    errno = 0;
    request->options.until_slot = strtoull(digits, &end, 10);
    if (!isdigit((unsigned char)*digits) || *end || errno || colon == text || digits - text > TCT_NAME_SIZE)
        return CLI_FAIL(EXIT_USAGE, "tactus: --until %s: give a slot, or a cycle and its slot, as in servo:1500", text);
    snprintf(request->until_cycle, sizeof request->until_cycle, "%.*s", colon ? (int)(colon - text) : 0, text);
    request->options.until_cycle = colon ? request->until_cycle : NULL;
    request->options.has_until = true;
    return EXIT_DONE;
}

static enum exit_status take_option(struct replay_request *request, int option)
{
    if (option == 'P' && request->params_path)
        return CLI_FAIL(EXIT_USAGE, "tactus replay: give --params once");
    if (option == 'P')
        request->params_path = optarg;
    if (option == 'p')
        request->plugins[request->plugin_count++] = optarg;
    if (option == 's')
        request->settings[request->setting_count++] = optarg;
    request->options.restores_at_start |= option == 'r';
    request->json |= option == 'j';
    new_recording_take_option(&request->outcome.file, option);
    return option == 'u' ? take_until(request, optarg) : EXIT_DONE;
}

enum exit_status replay_request_read(struct replay_request *request, int argc, char **argv)
{
    static const struct option options[] = {
        {"plugin", required_argument, NULL, 'p'}, {"set", required_argument, NULL, 's'},
        {"params", required_argument, NULL, 'P'}, {"until", required_argument, NULL, 'u'},
        {"restore", no_argument, NULL, 'r'},      {"output", required_argument, NULL, 'o'},
        {"force", no_argument, NULL, 'F'},        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},         {0}};
    *request = (struct replay_request){.plugins = calloc((size_t)argc, sizeof *request->plugins),
                                       .settings = calloc((size_t)argc, sizeof *request->settings)};
    enum exit_status status = request->plugins && request->settings ? EXIT_DONE : CLI_NO_MEMORY;
    for (int option; status == EXIT_DONE && (option = cli_next_option(&replay_command, argc, argv, options)) != -1;)
        status = take_option(request, option);
    if (status != EXIT_DONE)
        return status;
    if (argc - optind != 1)
        return CLI_FAIL(EXIT_USAGE, "tactus replay: give one recording, not %d; see tactus replay --help",
                        argc - optind);
    request->path = argv[optind];
    return own_recording_check(&request->outcome, request->path);
}

void replay_request_free(struct replay_request *request)
{
    free(request->plugins);
    free(request->settings);
}

void replay_request_print(FILE *out, const struct replay_request *request)
{
    fprintf(out, "tactus replay %s", cli_quoted(request->path).text);
    for (size_t i = 0; i < request->plugin_count; i++)
        fprintf(out, " --plugin %s", cli_quoted(request->plugins[i]).text);
    if (request->params_path)
        fprintf(out, " --params %s", cli_quoted(request->params_path).text);
    for (size_t i = 0; i < request->setting_count; i++)
        fprintf(out, " --set %s", cli_quoted(request->settings[i]).text);
    if (request->options.restores_at_start)
        fputs(" --restore", out);
}
