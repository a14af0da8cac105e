std_msgs/Header header
Motor[] motors
float64[2] limits [-1.0, 1.0]
string<=3[<=2] buses
std_msgs/Empty nothing
