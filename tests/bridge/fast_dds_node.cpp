/* A stand-in for a ROS 2 node, on Fast DDS and on the loopback alone. It takes a command from each line of its input:
 *
 *     echo TYPE FROM TO                   publishes on TO what comes on FROM, with some fields changed
 *     diagnostics                         prints each status that comes on /diagnostics
 *     writer TOPIC TYPE QOS [USER_DATA]   for plain bytes; QOS has any of "reliable", "latched" and "deadline"
 *     reader TOPIC TYPE QOS [USER_DATA]   prints each message's bytes
 *     send TOPIC COUNT ZEROS HEX          sends the bytes and then so many zeros, COUNT times
 *
 * Each line of its output is a word and its details, with tabs between them. Its one argument is the domain. */
#include "ros.cxx"            // NOLINT(bugprone-suspicious-include): Fast DDS's headers are then compiled only once
#include "rosPubSubTypes.cxx" // NOLINT(bugprone-suspicious-include)

#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/domain/DomainParticipantListener.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/DataReaderListener.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <iostream>
#include <sstream>

using namespace eprosima::fastdds::dds;
using Bytes = std::vector<unsigned char>;

namespace
{

DomainParticipant *participant;

void say(const std::string &line)
{
    puts(line.c_str());
    fflush(stdout);
}

struct PlainBytes : TopicDataType {
    explicit PlainBytes(const std::string &name)
    {
        setName(name.c_str());
        m_typeSize = 1024; /* to begin with */
        m_isGetKeyDefined = false;
    }
    bool serialize(void *data, SerializedPayload_t *payload) override
    {
        const Bytes &bytes = *static_cast<Bytes *>(data);
        std::copy(bytes.begin(), bytes.end(), payload->data);
        payload->length = bytes.size();
        return true;
    }
    bool deserialize(SerializedPayload_t *payload, void *data) override
    {
        static_cast<Bytes *>(data)->assign(payload->data, payload->data + payload->length);
        return true;
    }
    std::function<uint32_t()> getSerializedSizeProvider(void *data) override
    {
        return [data] { return static_cast<Bytes *>(data)->size(); };
    }
    void *createData() override
    {
        return new Bytes;
    }
    void deleteData(void *data) override
    {
        delete static_cast<Bytes *>(data);
    }
    bool getKey(void *data, InstanceHandle_t *handle, bool is_md5) override
    {
        return false;
    }
};

/* By default as in ROS: reliable, volatile, and the last 10. */
struct Endpoint {
    std::string topic, qos = "reliable", user_data;

    template <class Qos> Qos policies() const
    {
        const auto has = [this](const char *word) { return qos.find(word) != std::string::npos; };
        Qos policies;
        policies.reliability().kind = has("reliable") ? RELIABLE_RELIABILITY_QOS : BEST_EFFORT_RELIABILITY_QOS;
        policies.durability().kind = has("latched") ? TRANSIENT_LOCAL_DURABILITY_QOS : VOLATILE_DURABILITY_QOS;
        if (has("deadline"))
            policies.deadline().period = {1, 0};
        policies.history().depth = 10;
        policies.user_data().data_vec({user_data.begin(), user_data.end()});
        policies.endpoint().history_memory_policy = eprosima::fastrtps::rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
        policies.data_sharing().off();
        return policies;
    }

    Topic *open_topic(TopicDataType *type) const
    {
        const TypeSupport support(type);
        participant->register_type(support);
        auto *known = dynamic_cast<Topic *>(participant->lookup_topicdescription("rt" + topic));
        return known ? known : participant->create_topic("rt" + topic, support.get_type_name(), TOPIC_QOS_DEFAULT);
    }
};

struct Writer : DataWriterListener {
    std::string topic;
    DataWriter *writer;

    Writer(const Endpoint &endpoint, TopicDataType *type) : topic(endpoint.topic)
    {
        writer = participant->create_publisher(PUBLISHER_QOS_DEFAULT)
                     ->create_datawriter(endpoint.open_topic(type), endpoint.policies<DataWriterQos>(), this);
    }
    void on_publication_matched(DataWriter *matched, const PublicationMatchedStatus &status) override
    {
        say("subscribers\t" + topic + "\t" + std::to_string(status.current_count));
    }
};

template <class Message> struct Reader : DataReaderListener {
    std::string topic;
    std::function<void(Message &)> use;

    Reader(const Endpoint &endpoint, TopicDataType *type, std::function<void(Message &)> use)
        : topic(endpoint.topic), use(std::move(use))
    {
        participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT)
            ->create_datareader(endpoint.open_topic(type), endpoint.policies<DataReaderQos>(), this);
    }
    void on_subscription_matched(DataReader *matched, const SubscriptionMatchedStatus &status) override
    {
        say("publishers\t" + topic + "\t" + std::to_string(status.current_count));
    }
    void on_data_available(DataReader *reader) override
    {
        Message message;
        for (SampleInfo info; reader->take_next_sample(&message, &info) == ReturnCode_t::RETCODE_OK;)
            if (info.valid_data)
                use(message);
    }
};

struct Discovery : DomainParticipantListener {
    void on_publisher_discovery(DomainParticipant *own, eprosima::fastrtps::rtps::WriterDiscoveryInfo &&found) override
    {
        const auto &data = found.info.m_qos.m_userData.data_vec();
        say(std::string("found\t") + found.info.topicName().c_str() + "\t" + found.info.typeName().c_str() + "\t" +
            std::string(data.begin(), data.end()));
    }
};

/* Changing fields by name shows that both sides mean the same by them. */
void change(geometry_msgs::msg::dds_::Twist_ &twist)
{
    twist.angular().z() += twist.linear().x();
}

void change(sensor_msgs::msg::dds_::Imu_ &imu)
{
    imu.header().frame_id() += "_link";
    imu.linear_acceleration_covariance()[8] = imu.orientation().w();
}

void change(sensor_msgs::msg::dds_::JointState_ &joints)
{
    joints.name().emplace_back("tail");
    joints.effort() = joints.position();
}

void change(diagnostic_msgs::msg::dds_::DiagnosticArray_ &array)
{
    array.status().back().values().back().value() = array.status().front().hardware_id();
}

void change(walker::msg::dds_::Gait_ &gait)
{
    gait.steps().push_back(gait.steps().front());
    gait.tail() = gait.steps().back().foot();
}

std::vector<std::unique_ptr<DataReaderListener>> readers;
std::map<std::string, std::unique_ptr<Writer>> writers;

template <class Type> void echo(const std::string &from, const std::string &to)
{
    using Message = typename Type::type;
    DataWriter *writer = (writers[to] = std::make_unique<Writer>(Endpoint{to}, new Type))->writer;
    readers.push_back(std::make_unique<Reader<Message>>(Endpoint{from}, new Type, [writer](Message &message) {
        change(message);
        writer->write(&message);
    }));
}

void start_echo(std::istream &words)
{
    static const std::map<std::string, void (*)(const std::string &, const std::string &)> types = {
        {"Twist", echo<geometry_msgs::msg::dds_::Twist_PubSubType>},
        {"Imu", echo<sensor_msgs::msg::dds_::Imu_PubSubType>},
        {"JointState", echo<sensor_msgs::msg::dds_::JointState_PubSubType>},
        {"DiagnosticArray", echo<diagnostic_msgs::msg::dds_::DiagnosticArray_PubSubType>},
        {"Gait", echo<walker::msg::dds_::Gait_PubSubType>},
    };
    std::string type;
    std::string from;
    std::string to;
    words >> type >> from >> to;
    types.at(type)(from, to);
}

void print_statuses(diagnostic_msgs::msg::dds_::DiagnosticArray_ &array)
{
    for (const auto &status : array.status()) {
        std::string line = "status\t" + status.name() + "\t" + std::to_string(status.level()) + "\t" + status.message();
        for (const auto &pair : status.values())
            line += "\t" + pair.key() + "=" + pair.value();
        say(line);
    }
}

void open_plain(bool is_writer, std::istream &words)
{
    Endpoint endpoint;
    std::string type;
    words >> endpoint.topic >> type >> endpoint.qos >> endpoint.user_data;
    if (is_writer) {
        writers[endpoint.topic] = std::make_unique<Writer>(endpoint, new PlainBytes(type));
        return;
    }
    readers.push_back(std::make_unique<Reader<Bytes>>(endpoint, new PlainBytes(type), [endpoint](Bytes &bytes) {
        std::string line = "message\t" + endpoint.topic + "\t";
        for (const unsigned char byte : bytes)
            line += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
        say(line);
    }));
}

void send(std::istream &words)
{
    std::string topic;
    std::string hex;
    size_t count = 0;
    size_t zeros = 0;
    words >> topic >> count >> zeros >> hex;
    Bytes bytes(hex.size() / 2 + zeros);
    for (size_t i = 0; i < hex.size() / 2; i++)
        bytes[i] = std::stoi(hex.substr(2 * i, 2), nullptr, 16);
    while (count-- > 0)
        writers.at(topic)->writer->write(&bytes);
    say("sent\t" + topic);
}

/* It calls on the other participants' ports, so it needs no multicast. */
void join(int domain)
{
    static Discovery discovery;
    auto loopback = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
    loopback->interfaceWhiteList = {"127.0.0.1"};
    eprosima::fastrtps::rtps::Locator_t here;
    eprosima::fastrtps::rtps::IPLocator::setIPv4(here, "127.0.0.1");
    DomainParticipantQos qos;
    qos.transport().use_builtin_transports = false;
    qos.transport().user_transports = {loopback};
    qos.wire_protocol().builtin.initialPeersList.push_back(here);
    qos.wire_protocol().builtin.metatrafficUnicastLocatorList.push_back(here);
    participant =
        DomainParticipantFactory::get_instance()->create_participant(domain, qos, &discovery, StatusMask::none());
}

} // namespace

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape): a wrong command is to end it
{
    join(std::stoi(argv[1]));
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream words(line);
        std::string command;
        words >> command;
        if (command == "echo")
            start_echo(words);
        else if (command == "diagnostics")
            readers.push_back(std::make_unique<Reader<diagnostic_msgs::msg::dds_::DiagnosticArray_>>(
                Endpoint{"/diagnostics"}, new diagnostic_msgs::msg::dds_::DiagnosticArray_PubSubType, print_statuses));
        else if (command == "send")
            send(words);
        else
            open_plain(command == "writer", words);
    }
    _Exit(0);
}
