/* The ROS 2 messages that need no file: their fields and constants as in Jazzy, in the syntax of a .msg file. */
#include "base/util.h"
#include "data/types/msg.h"

/* clang-format off */
const struct builtin_message builtin_messages[] = {
    {"builtin_interfaces/msg/Duration", "int32 sec\nuint32 nanosec\n"},
    {"builtin_interfaces/msg/Time", "int32 sec\nuint32 nanosec\n"},
    {"std_msgs/msg/Bool", "bool data\n"},
    {"std_msgs/msg/Byte", "byte data\n"},
    {"std_msgs/msg/ByteMultiArray", "MultiArrayLayout layout\nbyte[] data\n"},
    {"std_msgs/msg/Char", "char data\n"},
    {"std_msgs/msg/ColorRGBA", "float32 r\nfloat32 g\nfloat32 b\nfloat32 a\n"},
    {"std_msgs/msg/Empty", ""},
    {"std_msgs/msg/Float32", "float32 data\n"},
    {"std_msgs/msg/Float32MultiArray", "MultiArrayLayout layout\nfloat32[] data\n"},
    {"std_msgs/msg/Float64", "float64 data\n"},
    {"std_msgs/msg/Float64MultiArray", "MultiArrayLayout layout\nfloat64[] data\n"},
    {"std_msgs/msg/Header", "builtin_interfaces/Time stamp\nstring frame_id\n"},
    {"std_msgs/msg/Int16", "int16 data\n"},
    {"std_msgs/msg/Int16MultiArray", "MultiArrayLayout layout\nint16[] data\n"},
    {"std_msgs/msg/Int32", "int32 data\n"},
    {"std_msgs/msg/Int32MultiArray", "MultiArrayLayout layout\nint32[] data\n"},
    {"std_msgs/msg/Int64", "int64 data\n"},
    {"std_msgs/msg/Int64MultiArray", "MultiArrayLayout layout\nint64[] data\n"},
    {"std_msgs/msg/Int8", "int8 data\n"},
    {"std_msgs/msg/Int8MultiArray", "MultiArrayLayout layout\nint8[] data\n"},
    {"std_msgs/msg/MultiArrayDimension", "string label\nuint32 size\nuint32 stride\n"},
    {"std_msgs/msg/MultiArrayLayout", "MultiArrayDimension[] dim\nuint32 data_offset\n"},
    {"std_msgs/msg/String", "string data\n"},
    {"std_msgs/msg/UInt16", "uint16 data\n"},
    {"std_msgs/msg/UInt16MultiArray", "MultiArrayLayout layout\nuint16[] data\n"},
    {"std_msgs/msg/UInt32", "uint32 data\n"},
    {"std_msgs/msg/UInt32MultiArray", "MultiArrayLayout layout\nuint32[] data\n"},
    {"std_msgs/msg/UInt64", "uint64 data\n"},
    {"std_msgs/msg/UInt64MultiArray", "MultiArrayLayout layout\nuint64[] data\n"},
    {"std_msgs/msg/UInt8", "uint8 data\n"},
    {"std_msgs/msg/UInt8MultiArray", "MultiArrayLayout layout\nuint8[] data\n"},
    {"geometry_msgs/msg/Accel", "Vector3 linear\nVector3 angular\n"},
    {"geometry_msgs/msg/AccelStamped", "std_msgs/Header header\nAccel accel\n"},
    {"geometry_msgs/msg/AccelWithCovariance", "Accel accel\nfloat64[36] covariance\n"},
    {"geometry_msgs/msg/AccelWithCovarianceStamped", "std_msgs/Header header\nAccelWithCovariance accel\n"},
    {"geometry_msgs/msg/Inertia",
     "float64 m\nVector3 com\nfloat64 ixx\nfloat64 ixy\nfloat64 ixz\nfloat64 iyy\nfloat64 iyz\nfloat64 izz\n"},
    {"geometry_msgs/msg/InertiaStamped", "std_msgs/Header header\nInertia inertia\n"},
    {"geometry_msgs/msg/Point", "float64 x\nfloat64 y\nfloat64 z\n"},
    {"geometry_msgs/msg/Point32", "float32 x\nfloat32 y\nfloat32 z\n"},
    {"geometry_msgs/msg/PointStamped", "std_msgs/Header header\nPoint point\n"},
    {"geometry_msgs/msg/Polygon", "Point32[] points\n"},
    {"geometry_msgs/msg/PolygonInstance", "Polygon polygon\nint64 id\n"},
    {"geometry_msgs/msg/PolygonInstanceStamped", "std_msgs/Header header\nPolygonInstance polygon\n"},
    {"geometry_msgs/msg/PolygonStamped", "std_msgs/Header header\nPolygon polygon\n"},
    {"geometry_msgs/msg/Pose", "Point position\nQuaternion orientation\n"},
    {"geometry_msgs/msg/Pose2D", "float64 x\nfloat64 y\nfloat64 theta\n"},
    {"geometry_msgs/msg/PoseArray", "std_msgs/Header header\nPose[] poses\n"},
    {"geometry_msgs/msg/PoseStamped", "std_msgs/Header header\nPose pose\n"},
    {"geometry_msgs/msg/PoseWithCovariance", "Pose pose\nfloat64[36] covariance\n"},
    {"geometry_msgs/msg/PoseWithCovarianceStamped", "std_msgs/Header header\nPoseWithCovariance pose\n"},
    {"geometry_msgs/msg/Quaternion", "float64 x\nfloat64 y\nfloat64 z\nfloat64 w\n"},
    {"geometry_msgs/msg/QuaternionStamped", "std_msgs/Header header\nQuaternion quaternion\n"},
    {"geometry_msgs/msg/Transform", "Vector3 translation\nQuaternion rotation\n"},
    {"geometry_msgs/msg/TransformStamped", "std_msgs/Header header\nstring child_frame_id\nTransform transform\n"},
    {"geometry_msgs/msg/Twist", "Vector3 linear\nVector3 angular\n"},
    {"geometry_msgs/msg/TwistStamped", "std_msgs/Header header\nTwist twist\n"},
    {"geometry_msgs/msg/TwistWithCovariance", "Twist twist\nfloat64[36] covariance\n"},
    {"geometry_msgs/msg/TwistWithCovarianceStamped", "std_msgs/Header header\nTwistWithCovariance twist\n"},
    {"geometry_msgs/msg/Vector3", "float64 x\nfloat64 y\nfloat64 z\n"},
    {"geometry_msgs/msg/Vector3Stamped", "std_msgs/Header header\nVector3 vector\n"},
    {"geometry_msgs/msg/VelocityStamped",
     "std_msgs/Header header\nstring body_frame_id\nstring reference_frame_id\nTwist velocity\n"},
    {"geometry_msgs/msg/Wrench", "Vector3 force\nVector3 torque\n"},
    {"geometry_msgs/msg/WrenchStamped", "std_msgs/Header header\nWrench wrench\n"},
    {"sensor_msgs/msg/BatteryState",
     "uint8 POWER_SUPPLY_STATUS_UNKNOWN=0\nuint8 POWER_SUPPLY_STATUS_CHARGING=1\n"
     "uint8 POWER_SUPPLY_STATUS_DISCHARGING=2\nuint8 POWER_SUPPLY_STATUS_NOT_CHARGING=3\n"
     "uint8 POWER_SUPPLY_STATUS_FULL=4\nuint8 POWER_SUPPLY_HEALTH_UNKNOWN=0\nuint8 POWER_SUPPLY_HEALTH_GOOD=1\n"
     "uint8 POWER_SUPPLY_HEALTH_OVERHEAT=2\nuint8 POWER_SUPPLY_HEALTH_DEAD=3\n"
     "uint8 POWER_SUPPLY_HEALTH_OVERVOLTAGE=4\nuint8 POWER_SUPPLY_HEALTH_UNSPEC_FAILURE=5\n"
     "uint8 POWER_SUPPLY_HEALTH_COLD=6\nuint8 POWER_SUPPLY_HEALTH_WATCHDOG_TIMER_EXPIRE=7\n"
     "uint8 POWER_SUPPLY_HEALTH_SAFETY_TIMER_EXPIRE=8\nuint8 POWER_SUPPLY_TECHNOLOGY_UNKNOWN=0\n"
     "uint8 POWER_SUPPLY_TECHNOLOGY_NIMH=1\nuint8 POWER_SUPPLY_TECHNOLOGY_LION=2\n"
     "uint8 POWER_SUPPLY_TECHNOLOGY_LIPO=3\nuint8 POWER_SUPPLY_TECHNOLOGY_LIFE=4\n"
     "uint8 POWER_SUPPLY_TECHNOLOGY_NICD=5\nuint8 POWER_SUPPLY_TECHNOLOGY_LIMN=6\n"
     "uint8 POWER_SUPPLY_TECHNOLOGY_TERNARY=7\nuint8 POWER_SUPPLY_TECHNOLOGY_VRLA=8\nstd_msgs/Header header\n"
     "float32 voltage\nfloat32 temperature\nfloat32 current\nfloat32 charge\nfloat32 capacity\n"
     "float32 design_capacity\nfloat32 percentage\nuint8 power_supply_status\nuint8 power_supply_health\n"
     "uint8 power_supply_technology\nbool present\nfloat32[] cell_voltage\nfloat32[] cell_temperature\n"
     "string location\nstring serial_number\n"},
    {"sensor_msgs/msg/CameraInfo",
     "std_msgs/Header header\nuint32 height\nuint32 width\nstring distortion_model\nfloat64[] d\nfloat64[9] k\n"
     "float64[9] r\nfloat64[12] p\nuint32 binning_x\nuint32 binning_y\nRegionOfInterest roi\n"},
    {"sensor_msgs/msg/ChannelFloat32", "string name\nfloat32[] values\n"},
    {"sensor_msgs/msg/CompressedImage", "std_msgs/Header header\nstring format\nuint8[] data\n"},
    {"sensor_msgs/msg/FluidPressure", "std_msgs/Header header\nfloat64 fluid_pressure\nfloat64 variance\n"},
    {"sensor_msgs/msg/Illuminance", "std_msgs/Header header\nfloat64 illuminance\nfloat64 variance\n"},
    {"sensor_msgs/msg/Image",
     "std_msgs/Header header\nuint32 height\nuint32 width\nstring encoding\nuint8 is_bigendian\nuint32 step\n"
     "uint8[] data\n"},
    {"sensor_msgs/msg/Imu",
     "std_msgs/Header header\ngeometry_msgs/Quaternion orientation\nfloat64[9] orientation_covariance\n"
     "geometry_msgs/Vector3 angular_velocity\nfloat64[9] angular_velocity_covariance\n"
     "geometry_msgs/Vector3 linear_acceleration\nfloat64[9] linear_acceleration_covariance\n"},
    {"sensor_msgs/msg/JointState",
     "std_msgs/Header header\nstring[] name\nfloat64[] position\nfloat64[] velocity\nfloat64[] effort\n"},
    {"sensor_msgs/msg/Joy", "std_msgs/Header header\nfloat32[] axes\nint32[] buttons\n"},
    {"sensor_msgs/msg/JoyFeedback",
     "uint8 TYPE_LED=0\nuint8 TYPE_RUMBLE=1\nuint8 TYPE_BUZZER=2\nuint8 type\nuint8 id\nfloat32 intensity\n"},
    {"sensor_msgs/msg/JoyFeedbackArray", "JoyFeedback[] array\n"},
    {"sensor_msgs/msg/LaserEcho", "float32[] echoes\n"},
    {"sensor_msgs/msg/LaserScan",
     "std_msgs/Header header\nfloat32 angle_min\nfloat32 angle_max\nfloat32 angle_increment\n"
     "float32 time_increment\nfloat32 scan_time\nfloat32 range_min\nfloat32 range_max\nfloat32[] ranges\n"
     "float32[] intensities\n"},
    {"sensor_msgs/msg/MagneticField",
     "std_msgs/Header header\ngeometry_msgs/Vector3 magnetic_field\nfloat64[9] magnetic_field_covariance\n"},
    {"sensor_msgs/msg/MultiDOFJointState",
     "std_msgs/Header header\nstring[] joint_names\ngeometry_msgs/Transform[] transforms\n"
     "geometry_msgs/Twist[] twist\ngeometry_msgs/Wrench[] wrench\n"},
    {"sensor_msgs/msg/MultiEchoLaserScan",
     "std_msgs/Header header\nfloat32 angle_min\nfloat32 angle_max\nfloat32 angle_increment\n"
     "float32 time_increment\nfloat32 scan_time\nfloat32 range_min\nfloat32 range_max\nLaserEcho[] ranges\n"
     "LaserEcho[] intensities\n"},
    {"sensor_msgs/msg/NavSatFix",
     "std_msgs/Header header\nNavSatStatus status\nfloat64 latitude\nfloat64 longitude\nfloat64 altitude\n"
     "float64[9] position_covariance\nuint8 COVARIANCE_TYPE_UNKNOWN=0\nuint8 COVARIANCE_TYPE_APPROXIMATED=1\n"
     "uint8 COVARIANCE_TYPE_DIAGONAL_KNOWN=2\nuint8 COVARIANCE_TYPE_KNOWN=3\nuint8 position_covariance_type\n"},
    {"sensor_msgs/msg/NavSatStatus",
     "int8 STATUS_UNKNOWN=-2\nint8 STATUS_NO_FIX=-1\nint8 STATUS_FIX=0\nint8 STATUS_SBAS_FIX=1\n"
     "int8 STATUS_GBAS_FIX=2\nint8 status\nuint16 SERVICE_UNKNOWN=0\nuint16 SERVICE_GPS=1\n"
     "uint16 SERVICE_GLONASS=2\nuint16 SERVICE_COMPASS=4\nuint16 SERVICE_GALILEO=8\nuint16 service\n"},
    {"sensor_msgs/msg/PointCloud",
     "std_msgs/Header header\ngeometry_msgs/Point32[] points\nChannelFloat32[] channels\n"},
    {"sensor_msgs/msg/PointCloud2",
     "std_msgs/Header header\nuint32 height\nuint32 width\nPointField[] fields\nbool is_bigendian\n"
     "uint32 point_step\nuint32 row_step\nuint8[] data\nbool is_dense\n"},
    {"sensor_msgs/msg/PointField",
     "uint8 INT8=1\nuint8 UINT8=2\nuint8 INT16=3\nuint8 UINT16=4\nuint8 INT32=5\nuint8 UINT32=6\nuint8 FLOAT32=7\n"
     "uint8 FLOAT64=8\nstring name\nuint32 offset\nuint8 datatype\nuint32 count\n"},
    {"sensor_msgs/msg/Range",
     "std_msgs/Header header\nuint8 ULTRASOUND=0\nuint8 INFRARED=1\nuint8 radiation_type\nfloat32 field_of_view\n"
     "float32 min_range\nfloat32 max_range\nfloat32 range\nfloat32 variance\n"},
    {"sensor_msgs/msg/RegionOfInterest",
     "uint32 x_offset\nuint32 y_offset\nuint32 height\nuint32 width\nbool do_rectify\n"},
    {"sensor_msgs/msg/RelativeHumidity", "std_msgs/Header header\nfloat64 relative_humidity\nfloat64 variance\n"},
    {"sensor_msgs/msg/Temperature", "std_msgs/Header header\nfloat64 temperature\nfloat64 variance\n"},
    {"sensor_msgs/msg/TimeReference", "std_msgs/Header header\nbuiltin_interfaces/Time time_ref\nstring source\n"},
    {"diagnostic_msgs/msg/DiagnosticArray", "std_msgs/Header header\nDiagnosticStatus[] status\n"},
    {"diagnostic_msgs/msg/DiagnosticStatus",
     "byte OK=0\nbyte WARN=1\nbyte ERROR=2\nbyte STALE=3\nbyte level\nstring name\nstring message\n"
     "string hardware_id\nKeyValue[] values\n"},
    {"diagnostic_msgs/msg/KeyValue", "string key\nstring value\n"},
    {"nav_msgs/msg/Odometry",
     "std_msgs/Header header\nstring child_frame_id\ngeometry_msgs/PoseWithCovariance pose\n"
     "geometry_msgs/TwistWithCovariance twist\n"},
};
/* clang-format on */

const size_t builtin_message_count = COUNT_OF(builtin_messages);
