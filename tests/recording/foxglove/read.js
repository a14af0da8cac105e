// Reads recordings as Foxglove does, through their index and with every checksum validated, and prints a line of JSON
// for each file. Usage: node read.js FILE...
"use strict";

// JavaScript's decoder drops U+FEFF from the start of a string unless it is told not to, and the tests write such
// strings.
globalThis.TextDecoder = class extends TextDecoder
{
    constructor()
    {
        super("utf-8", {ignoreBOM : true, fatal : true});
    }
};

const fs = require("fs");
const {McapIndexedReader, McapStreamReader} = require("@mcap/core");
const {parse} = require("@foxglove/rosmsg");
const {MessageReader} = require("@foxglove/rosmsg2-serialization");
const fzstd = require("fzstd");

const decompressHandlers = {
    zstd : (bytes, size) => fzstd.decompress(bytes, new Uint8Array(Number(size)))
};

// JSON as Python reads it, with whole 64-bit integers, -0.0, NaN and Infinity.
function spell(value)
{
    if (typeof value === "bigint")
        return String(value);
    if (typeof value === "number")
        return Object.is(value, -0) ? "-0.0" : value.toExponential();
    if (typeof value !== "object")
        return JSON.stringify(value);
    if (Array.isArray(value) || ArrayBuffer.isView(value))
        return "[" + Array.from(value, spell).join() + "]";
    return "{" + Object.entries(value).map(([ key, item ]) => spell(key) + ":" + spell(item)).join() + "}";
}

function decoderOf(channel, schema)
{
    if (channel.messageEncoding !== "cdr" || schema.encoding !== "ros2msg")
        throw new Error(channel.topic + " is not CDR with a ros2msg schema");
    const reader = new MessageReader(parse(Buffer.from(schema.data).toString(), {ros2 : true}));
    return (bytes) => {
        const value = reader.readMessage(bytes);
        if (reader.lastReadHadTrailingBytes())
            throw new Error(channel.topic + " has a message with bytes left over");
        return value;
    };
}

// The streaming reader meets the records that the index does not lead to, and checks the attachments' sums.
function countStreamed(file)
{
    const reader = new McapStreamReader({decompressHandlers, validateCrcs : true});
    reader.append(file);
    let count = 0;
    for (let record; (record = reader.nextRecord());)
        count += record.type === "Message";
    if (!reader.done())
        throw new Error("the file has no proper end");
    return count;
}

async function readTopics(file)
{
    const readable = {
        size : async () => BigInt(file.length),
        read : async (offset, size) => file.subarray(Number(offset), Number(offset + size)),
    };
    const reader = await McapIndexedReader.Initialize({readable, decompressHandlers});
    const topics = {};
    const decoders = new Map();
    for (const channel of reader.channelsById.values()) {
        const schema = reader.schemasById.get(channel.schemaId);
        topics[channel.topic] = {type : schema.name, times_ns : [], values : []};
        decoders.set(channel.id, decoderOf(channel, schema));
    }
    let count = 0;
    for await (const message of reader.readMessages({validateCrcs : true})) {
        const topic = topics[reader.channelsById.get(message.channelId).topic];
        topic.times_ns.push(message.logTime);
        topic.values.push(decoders.get(message.channelId)(message.data));
        count++;
    }
    if (count !== countStreamed(file) || BigInt(count) !== reader.statistics.messageCount)
        throw new Error("the index, the statistics and the chunks do not agree on the number of messages");
    return topics;
}

async function main(paths)
{
    for (const path of paths)
        console.log(spell(await readTopics(new Uint8Array(fs.readFileSync(path)))));
}

main(process.argv.slice(2)).catch((error) => {
    console.error(error);
    process.exit(1);
});
