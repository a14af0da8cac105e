/* Any bytes are refused, or make a page on which none of them is a script. */
#include "fuzz.h"

#include "page/page.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct field_log log;
    if (field_log_read(&log, file_with(data, size)) == EXIT_DONE) {
        struct sink page;
        page_write(sink_open(&page), &log);
        fclose(page.stream);
        REQUIRE(!strstr(page.text, "<script") && strlen(page.text) == page.size);
        free(page.text);
    }
    field_log_free(&log);
    return 0;
}
