#include "core/csv.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "core/text.hpp"
#include "support/errors.hpp"

namespace assay {
namespace {

using test::input_error_of;
using testing::HasSubstr;

double first_price(const std::string& text) {
  const CsvTable table = parse_csv(text, "prices.csv", {"gpu", "price"});
  return table.number(table.rows.at(0), table.column({"price"})).value();
}

TEST(Csv, ReadsWhatSpreadsheetsAndPeopleWrite) {
  for (const char* text :
       {"gpu,price\nh100,1234.5\n", "GPU ; Price\nh100;1234,5", "Prices, March\n\nprice\tgpu\n\n1,234.5\th100\n",
        "sep=;\ngpu;price;;\n;;\nh100;1.234,5;;\n", "\"gpu\", \"price\"\n# rented\n\"h,100\", \"1,234.5\"\n"}) {
    EXPECT_EQ(first_price(text), 1234.5) << text;
  }
}

TEST(Csv, NamesWhatIsAmbiguousOrBroken) {
  const auto error = [](const char* text) { return input_error_of([&] { first_price(text); }); };
  EXPECT_THAT(error("gpu;price\nh100;1,234\n"), HasSubstr("prices.csv:2: \"1,234\" in column \"price\" is ambiguous"));
  EXPECT_EQ(first_price("gpu;price\nh100;1,234\nl4;0,8\n"), 1.234);
  EXPECT_THAT(error("gpu,price\nh100,2,5\n"), HasSubstr("prices.csv:2: this row has 3 cells"));
  EXPECT_THAT(error("gpu,price\n\"h100,2\n"), HasSubstr("never closes"));
  EXPECT_THAT(error("gpu,price,Price\nh100,2,3\n"), HasSubstr("two columns"));
  EXPECT_THAT(error("h100,2\n"), HasSubstr("no header row"));
}

TEST(Csv, TheRestOfTheColumnSaysWhichMarkIsDecimal) {
  EXPECT_EQ(first_price("gpu;price\nh100;1.234\nl4;0,8\n"), 1234);
  EXPECT_EQ(first_price("gpu;price\nh100;1.234\nl4;2.000.000\n"), 1234);
  EXPECT_EQ(first_price("gpu;price\nh100;1,234\nl4;0.8\n"), 1234);
  EXPECT_EQ(first_price("gpu,price\nh100,\"1,234\"\nl4,\"0,8\"\n"), 1.234);
  EXPECT_EQ(first_price("gpu,price\n\"8,16\",1.234\n"), 1.234);
  EXPECT_EQ(first_price("gpu;price\nh100;1.234\n"), 1.234);
  EXPECT_THAT(input_error_of([] { first_price("gpu;price;tax\nh100;1.234;0,2\n"); }), HasSubstr("is ambiguous"));
}

TEST(Csv, ReadsDigitsGroupedInAnyCountrysWay) {
  for (const std::string number : {"1 234,5", "1\u00A0234,5", "1\u202F234,5", "1'234.5", "1,2345E+03"})
    EXPECT_EQ(first_price("gpu;price\nh100;" + number), 1234.5) << number;
  for (const std::string text : {"12 34", "1,23,4", "1.234,5.6"})
    EXPECT_THAT(input_error_of([&] { first_price("gpu;price\nh100;" + text); }), HasSubstr("not a number")) << text;
}

TEST(Csv, ANoBreakSpaceIsASpace) {
  EXPECT_EQ(parse_csv("gpu\nH100\u00A0SXM\n", "f", {"gpu"}).rows.at(0).cells.at(0), "H100 SXM");
}

TEST(Csv, FormulasStayText) {
  EXPECT_EQ(csv_line({"=1+1", "-2.5", "@x", "a,b", " =1"}), "'=1+1,-2.5,'@x,\"a,b\",' =1\n");
}

TEST(Csv, ReadsBackWhatItWrites) {
  EXPECT_TRUE(rc::check([] {
    const auto cell = "x" + *rc::gen::container<std::string>(rc::gen::elementOf(std::string("a,;\"\n\t| "))) + "x";
    RC_ASSERT(
        parse_csv(csv_line({"gpu", "price"}) + csv_line({cell, "1"}), "f", {"gpu", "price"}).rows.at(0).cells[0] ==
        cell);
  }));
}

}  // namespace
}  // namespace assay
