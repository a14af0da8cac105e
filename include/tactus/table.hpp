/* Building a table in C++, where a struct that is only partly initialized draws a warning for each missing field. */
#ifndef TACTUS_TABLE_HPP
#define TACTUS_TABLE_HPP

#include <cstring>
#include <initializer_list>
#include <list>
#include <tactus/type.hpp>
#include <tactus/units.hpp>
#include <vector>

namespace tactus
{

/* A tct_table that owns its lists and the texts that its functions are given. Each add_ function returns the new item,
 * whose other fields have their defaults, and that reference lasts as long as the table. Opening checks it all. */
class Table : public tct_table
{
  public:
    explicit Table(Text table_name = nullptr) : tct_table{}
    {
        name = keep(table_name);
    }

    /* tct_table_read_with */
    static Table read(Text path, const std::vector<std::string> &settings = {})
    {
        std::vector<const char *> words;
        words.reserve(settings.size());
        for (const std::string &setting : settings)
            words.push_back(setting.c_str());
        tct_table *file = nullptr;
        tactus::call(tct_table_read_with, path, words.data(), words.size(), &file);
        Owned owned(file, [](void *table) { tct_table_free(static_cast<tct_table *>(table)); });
        Table table;
        static_cast<tct_table &>(table) = *file;
        table.others_.push_back(std::move(owned));
        return table;
    }

    /* Returns a copy that lasts as long as the table, for a field that is set directly. */
    const char *keep(Text text)
    {
        if (!text)
            return nullptr;
        const size_t size = std::strlen(text) + 1;
        return static_cast<const char *>(std::memcpy(allocate(others_, size), text, size));
    }

    /* Without a period, set its `rate_uhz`. */
    tct_cycle_config &add_cycle(Text cycle_name, AnyDuration period = Duration::zero())
    {
        tct_cycle_config &added = add(cycles, cycle_count, TCT_MAX_CYCLES, "cycles", cycle_name);
        added.period_ns = period.ns();
        return added;
    }

    /* Finds a cycle to change, such as one that was read from a file. */
    tct_cycle_config &cycle(const std::string &cycle_name)
    {
        tct_cycle_config *const list = own(cycles, cycle_count, TCT_MAX_CYCLES);
        for (size_t i = 0; i < cycle_count; i++)
            if (list[i].name && list[i].name == cycle_name)
                return list[i];
        throw Error(TCT_NOT_FOUND, "the table has no cycle \"" + cycle_name + "\"");
    }

    tct_task_config &add_task(tct_cycle_config &to, Text task_name, AnyDuration budget = Duration::zero())
    {
        tct_task_config &added = add(to.tasks, to.task_count, TCT_MAX_TASKS, "tasks in a cycle", task_name);
        added.budget_ns = budget.ns();
        return added;
    }

    /* Has a channel's writes trigger the cycle. */
    void add_input(tct_cycle_config &to, Text channel)
    {
        append(to.inputs, to.input_count, TCT_MAX_INPUTS, "inputs of a cycle") = keep(channel);
        to.trigger = TCT_TRIGGER_CHANNEL;
    }

    void add_type(Text type_name, std::initializer_list<tct_field_config> fields)
    {
        tct_type_config &added = add(types, type_count, TCT_MAX_TYPES, "types", type_name);
        for (const tct_field_config &field : fields)
            add(added.fields, added.field_count, TCT_MAX_FIELDS, "fields in a type", field.name).type =
                keep(field.type);
    }

    tct_channel_config &add_channel(Text channel_name, tct_channel_kind kind, Text type)
    {
        tct_channel_config &added = add(channels, channel_count, TCT_MAX_CHANNELS, "channels", channel_name);
        added.kind = kind;
        added.type = keep(type);
        return added;
    }

    /* The channel has the fields of a type from a generated header, and plain bytes for any other. */
    template <typename T> tct_channel_config &add_channel(Text channel_name, tct_channel_kind kind)
    {
        constexpr tct_type_id id = detail::id_of<T>();
        tct_channel_config &added = add_channel(channel_name, kind, nullptr);
        if (id.description)
            added.resolved = load(id.description);
        else
            added.size_bytes = static_cast<int64_t>(id.size);
        return added;
    }

    /* The default is YAML, such as "60" or "[2, 2, 1]". */
    tct_param_config &add_param(Text param_name, Text type, Text default_value = nullptr)
    {
        tct_param_config &added = add(params, param_count, TCT_MAX_PARAMS, "parameters", param_name);
        added.type = keep(type);
        added.default_value = keep(default_value);
        return added;
    }

    tct_command_config &add_command(Text command_name, Text cycle_name, Text type = nullptr)
    {
        tct_command_config &added = add(commands, command_count, TCT_MAX_COMMANDS, "commands", command_name);
        added.cycle = keep(cycle_name);
        added.type = keep(type);
        return added;
    }

    tct_low_latency_config &add_low_latency(Text executor_name)
    {
        return add(low_latency, low_latency_count, TCT_MAX_LOW_LATENCY, "low-latency executors", executor_name);
    }

    tct_gpu_config &add_gpu(Text gpu_name)
    {
        return add(gpus, gpu_count, TCT_MAX_GPUS, "GPUs", gpu_name);
    }

    tct_stage_config &add_stage(Text stage_name)
    {
        return add(stages, stage_count, TCT_MAX_STAGES, "stages", stage_name);
    }

  private:
    using Owned = std::unique_ptr<void, void (*)(void *)>;

    static void *allocate(std::list<Owned> &owner, size_t size)
    {
        Owned memory(::operator new(size), [](void *place) { ::operator delete(place); });
        owner.push_back(std::move(memory));
        return owner.back().get();
    }

    /* Moves a list into the table's own memory unless it is there. That has room for `limit`, so it never moves again.
     */
    template <typename Item> Item *own(const Item *&list, size_t count, size_t limit)
    {
        for (const Owned &owned : lists_)
            if (owned.get() == list)
                return static_cast<Item *>(owned.get());
        Item *const copy = static_cast<Item *>(allocate(lists_, (count > limit ? count : limit) * sizeof(Item)));
        std::uninitialized_copy_n(list, count, copy);
        list = copy;
        return copy;
    }

    template <typename Item> Item &append(const Item *&list, size_t &count, size_t limit, const char *plural)
    {
        if (count >= limit)
            throw Error(TCT_BAD_TABLE, "the limit is " + std::to_string(limit) + " " + plural);
        Item *const items = own(list, count, limit);
        return *new (items + count++) Item{};
    }

    template <typename Item>
    Item &add(const Item *&list, size_t &count, size_t limit, const char *plural, Text item_name)
    {
        Item &added = append(list, count, limit, plural);
        added.name = keep(item_name);
        return added;
    }

    const tct_type *load(const char *description)
    {
        tct_type *type = nullptr;
        tactus::call(tct_type_load, description, &type);
        others_.push_back(Owned(type, [](void *loaded) { tct_type_free(static_cast<tct_type *>(loaded)); }));
        return type;
    }

    std::list<Owned> lists_, others_;
};

} // namespace tactus

#endif
