#include <boule/core/error.hpp>

#include <doctest/doctest.h>

#include <string>

namespace boule::test::diagnostic_tests {

std::string format_in_brackets(const option_ref& option) { return concat("<", option.name, "|", option.value, ">"); }

TEST_CASE("options survive a rethrow with a prefix, and text that spells an option stays text") {
    const std::string user_text = "read_options::dates = dmy";
    diagnostic result;
    try {
        try {
            fail<invalid_data>(user_text, ": give ", option_ref{"read_options::dates", "dmy"}, " or ",
                               option_ref{"read_options::text"});
        } catch (const error& inner) {
            fail<invalid_state>("row ", 12, ", ", inner, " (", option_ref{"column_roles::group", "none"}, ")");
        }
    } catch (const invalid_state& outer) {
        result = outer.get_diagnostic();
        CHECK(result.text() == outer.what());
    }
    CHECK(result.text() == "row 12, read_options::dates = dmy: give read_options::dates = dmy or read_options::text "
                           "(column_roles::group = none)");
    CHECK(result.format(format_in_brackets) == "row 12, read_options::dates = dmy: give <read_options::dates|dmy> or "
                                               "<read_options::text|> (<column_roles::group|none>)");
}

} // namespace boule::test::diagnostic_tests
