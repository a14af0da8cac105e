/* Any bytes are refused with a reason, or are a table that can be analysed and that prints as one that reads. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct tct_cycle_analysis cycles[TCT_MAX_CYCLES];
    struct tct_table *table;
    struct tct_error error;
    if (tct_table_read(file_with(data, size), &table, &error) != TCT_OK) {
        REQUIRE(*error.message);
        return 0;
    }
    struct sink printed;
    REQUIRE(tct_table_analyze(table, 50 * TCT_US, cycles, &error) == TCT_OK);
    REQUIRE(tct_table_print(table, TCT_FORMAT_YAML, sink_open(&printed), &error) == TCT_OK);
    fclose(printed.stream);
    tct_table_free(table);
    REQUIRE(tct_table_read(file_with(printed.text, printed.size), &table, &error) == TCT_OK);
    tct_table_free(table);
    free(printed.text);
    return 0;
}
