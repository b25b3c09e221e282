#define BOOST_TEST_MODULE braze
#include <boost/test/unit_test.hpp>
