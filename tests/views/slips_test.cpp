#include "views/path/slips.h"

#include <gmock/gmock.h>

#include <random>

#include "views/path/names.h"
#include "views/path/steps.h"

namespace parquetfs::views {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using Spellings = std::vector<std::pair<std::string, std::string>>;

std::string note_on(std::string_view filter) {
  return slip_note(filter, [](std::string_view name) {
    return name == "country" || name == "device" || name == "amount" || name == "id" || name == "first name";
  });
}

std::string refusal_of(std::string_view name) {
  try {
    Steps().add(name);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

/// The spelling at the end of a note.
std::string literal_in(const std::string& note) {
  const size_t start = note.rfind(" write '") + 8;
  return note.substr(start, note.size() - start - 1);
}

TEST(Slips, ANoteSaysWhatWasReadAndBothSpellings) {
  EXPECT_EQ(note_on("country~in~New York, GB"),
            "country~in~New York, GB compares with the text \" GB\"; did you mean 'country~in~New York,GB'? If that "
            "text is meant, write 'country~in~New%20York,%20GB'");
  EXPECT_THAT(note_on("country==\x1b"), Not(HasSubstr("\x1b")));
}

TEST(Slips, AValidSlipGetsANote) {
  const Spellings cases = {
      {"country==IE", "country=IE"},
      {"country===IE", "country=IE"},
      {"country<>IE", "country~ne~IE"},
      {"country!==IE", "country~ne~IE"},
      {"country= IE", "country=IE"},
      {"country='IE'", "country=IE"},
      {"country==\"IE\"", "country=IE"},
      {"country>='IE'", "country~ge~IE"},
      {"country=''", "country="},
      {"country='O''Brien'", "country=O%27Brien"},
      {"country='O'Brien'", "country=O%27Brien"},
      {"country='a&id=1'", "country=a&id%3D1"},
      {"country='null'", "country=%6Eull"},
      {"country~lower=='ie'", "country~lower~eq~ie"},
      {"country=NULL", "country~null"},
      {"country=None", "country~null"},
      {"country='None'", "country=%4Eone"},
      {"country=IE,GB", "country~in~IE,GB"},
      {"device=ios,web", "device~in~ios,web"},
      {"country~ne~Ireland,France", "country~notin~Ireland,France"},
      {"country=IE|GB", "country~in~IE,GB"},
      {"country='IE|GB'", "country=IE%7CGB"},
      {"tags~has~gift,sale", "tags~has~gift~or~tags~has~sale"},
      {"country=I*", "country~glob~I*"},
      {"country!=*land", "country~notglob~*land"},
      {"country='I*'", "country=I%2A"},
      {"amount~between~900,100", "amount~between~100,900"},
      {"amount~between~10,9~or~id~null", "amount~between~9,10~or~id~null"},
      {"country~between~IE,GB", "country~between~GB,IE"},
      {"day~between~2026-10-02,2026-10-01", "day~between~2026-10-01,2026-10-02"},
      {"ts~month=2026-10-02", "ts~month=2026-10-01"},
      {"ts~week~notin~2026-10-02,2026-10-05", "ts~week~notin~2026-09-28,2026-10-05"},
      {"ts~hour=2026-10-02T10:30", "ts~hour=2026-10-02T10:00:00"},
      {"country!=null", "country~notnull"},
      {"country=IE~and~device=ios", "country=IE/device=ios"},
      {"country=IE~AND~misspelt~gt~5", "country=IE/misspelt~gt~5"},
      {"country=IE&device=ios", "country=IE/device=ios"},
      {"country=IE&&device=ios&&amount>5", "country=IE/device=ios/amount~gt~5"},
      {"country=IE,device=ios", "country=IE/device=ios"},
      {"country=IE device=ios", "country=IE/device=ios"},
      {"country=AT&T&device=ios", "country=AT&T/device=ios"},
      {"country=IE AND first name = 'Jo Bo'", "country=IE/first name=Jo Bo"},
      {"country=IE and device in ('ios', 'web')", "country=IE/device~in~ios,web"},
      {"country=IE and device is not null", "country=IE/device~notnull"},
      {"country=IE and amount between 1 and 5 and id=2", "country=IE/amount~between~1,5/id=2"},
      {"country=IE||device=ios", "country~eq~IE~or~device~eq~ios"},
      {"country=IE|amount>=5", "country~eq~IE~or~amount~ge~5"},
      {"country=IE~OR~device!=ios", "country~eq~IE~or~device~ne~ios"},
      {"country==IE~or~id=1", "country~eq~IE~or~id~eq~1"},
      {"country=IE AND (id=1 OR id=2)", "country=IE/id~eq~1~or~id~eq~2"},
      {"country=IE AND id=1 OR id=2", "country~eq~IE~or~id~eq~2/id~eq~1~or~id~eq~2"},
      {"country~in~IE, GB", "country~in~IE,GB"},
      {"country~in~(IE,GB)", "country~in~IE,GB"},
      {"country~notin~['IE', 'a,b']", "country~notin~IE,a%2Cb"},
      {"country~between~'A', 'C'", "country~between~A,C"},
      {"country=(IE,GB)", "country~in~IE,GB"},
      {"country!='IE','GB'", "country~notin~IE,GB"},
      {"country~contains~'E'", "country~contains~E"},
      {"country~notcontains~*E*", "country~notcontains~E"},
      {"country=%land%", "country~contains~land"},
      {"country~prefix~Ire%", "country~prefix~Ire"},
      {"country~glob~I_e%", "country~glob~I?e*"},
  };
  for (const auto& [typed, meant] : cases) {
    SCOPED_TRACE(typed);
    const std::string note = note_on(typed);
    EXPECT_THAT(note, HasSubstr("; did you mean '" + meant + "'? "));
    if (note.empty()) continue;
    for (const std::string_view name : split_path(meant)) EXPECT_EQ(note_on(name), "");
    EXPECT_TRUE(parse_filter(literal_in(note)) == parse_filter(typed)) << note;
    EXPECT_EQ(note_on(literal_in(note)), "");
  }
}

TEST(Slips, AnHonestValueGetsNone) {
  for (const std::string_view filter :
       split("a=AT&T\na=O'Brien\na=R&D=fun\na=Trinidad and Tobago\na=TRICK OR TREAT\na=Action|Comedy\na=x||y\n"
             "a=Dublin, Ireland\na=1,000\na=(not set)\na=[1,2]\na={\"id\":1}\na=5'11\"\na='Tis\na=rock 'n' roll\n"
             "a=\"x\" and \"y\"\na=<b>\na=>50K\na=<=50K\na==\na====\na=YQ==\na=50%\na= \na=AB \n"
             "a=Smith, John\na=Washington, D.C.\na=9,99\na=1,000.50\na=auth0|5f7c8ec7c33c6c00\na=5*\na=2*3\na=J***\n"
             "a=*\na=none\na~has~x, y\na~between~9,10\na~between~5,5\na~between~-5,-1\na~between~-inf,inf\n"
             "a~between~2026-10-01T10:00,2026-10-01\na~between~2026-10-01T10:00+05:00,2026-10-01T09:00Z\n"
             "a~month=2026-10-01\na~month~gt~2026-10-02\na~hour=2026-10-02\na~day=2026-10-02\n"
             "a=page?x=1&id=2\na=cn=x,id=2\na=war and country in crisis\na=love, country is gone\na=x && FOO=1\n"
             "a~contains~ the \na~contains~failed id=7\na~prefix~50%\na~prefix~New ~or~a=x\na~regex~^(x|id=1)$\n"
             "a~regex~x|id=1\na~glob~*50%\na~glob~%C3%A9\na~in~(direct),(none)\na~in~[deleted]\na~in~O'Brien,D'Arcy\n"
             "a~in~list\na~in~x,,y\na~in~New York,Cork\na='Tis~or~a=dogs'\na=:(~or~a=:)\na=1~or~b~null\ncount(x)=5\n"
             "not sure=1\nmade in (year)=5\na~as~in=1\na=%3DIE\na=%27IE%27\na=IE%26id=1\na=__HIVE_DEFAULT_PARTITION__",
             "\n")) {
    EXPECT_EQ(note_on(filter), "");
  }
}

TEST(Slips, ARefusedNameGetsTheSpelling) {
  const Spellings cases = {
      {"country = 'IE'", "country=IE"},
      {"WHERE amount >= 5 AND \"first name\" <> 'Jo'", "amount~ge~5/first name~ne~Jo"},
      {"amount=>5", "amount~ge~5"},
      {"amount=1,2", "amount~in~1,2"},
      {"amount=None", "amount~null"},
      {"day>DATE '2026-01-01'", "day~gt~2026-01-01"},
      {"lower(country)='ie'", "country~lower~eq~ie"},
      {"country in (IE,GB)", "country~in~IE,GB"},
      {"country NOT IN ('IE')", "country~notin~IE"},
      {"country IS NULL", "country~null"},
      {"NOT (country='IE' OR amount<5)", "country~ne~IE/amount~ge~5"},
      {"(df['country']=='IE') & (df.amount>5)", "country=IE/amount~gt~5"},
      {"~df.country.isin(['IE','GB'])", "country~notin~IE,GB"},
      {"country.notna()", "country~notnull"},
      {"country.str.startswith('I')", "country~prefix~I"},
      {"country=IE~or~GB", "country~in~IE,GB"},
      {"country~is~not~null", "country~notnull"},
      {"country~not~in~IE,GB", "country~notin~IE,GB"},
      {"country~not_contains~E", "country~notcontains~E"},
      {"country~null~and~id=1", "country~null/id=1"},
      {"amount~between~1~and~5", "amount~between~1,5"},
      {"amount~notbetween~1,5", "amount~lt~1~or~amount~gt~5"},
      {"amount~gte~5", "amount~ge~5"},
      {"amount~neq~5", "amount~ne~5"},
      {"amount~nin~5", "amount~notin~5"},
      {"name~like~Jo%", "name~glob~Jo*"},
      {"name~like~Jo%25", "name~glob~Jo*"},
      {"name~like~%2026%2F_", "name~glob~*2026%2F?"},
      {"name~like~a*[\\_%", "name~glob~a\\*\\[_*"},
      {"name~notlike~%son", "name~notglob~*son"},
      {"name~ilike~ÉM%", "name~lower~glob~ém*"},
      {"name NOT ILIKE 'Jo%'", "name~lower~notglob~jo*"},
  };
  for (const auto& [typed, meant] : cases) {
    EXPECT_EQ(slip_hint(typed), "; did you mean '" + meant + "'?") << typed;
    if (const std::string refusal = refusal_of(typed); !refusal.empty()) {
      EXPECT_THAT(refusal, EndsWith(slip_hint(typed)));
    }
  }
  for (const char* name : {"amount=1,000", "amount=abc", "what is this", "tags~nothas~a", "a.csv", "", "("})
    EXPECT_EQ(slip_hint(name), "") << name;
}

TEST(Slips, ASuggestionIsNeverTheOpposite) {
  EXPECT_THAT(refusal_of("a~notcontians~x"), EndsWith("did you mean 'notcontains'?"));
  EXPECT_THAT(refusal_of("a~contians~x"), EndsWith("did you mean 'contains'?"));
  EXPECT_THAT(refusal_of("a~uncontains~x"), HasSubstr("notcontains"));
  EXPECT_THAT(refusal_of("a~nnull"), EndsWith("did you mean 'a~notnull'?"));
  for (const char* name : {"a~notbetwen~1,2", "a~nothas~x", "a~qe~1", "a~en~1", "a~tl~1"})
    EXPECT_THAT(refusal_of(name), testing::AllOf(HasSubstr("unknown operator"), Not(HasSubstr("did you mean"))));
}

TEST(Slips, AShortWordIsAnOperatorOnlyBeforeAValue) {
  const Spellings cases = {{"a~inn~IE", "in"}, {"a~eg~IE", "eq"}, {"a~IE", "a=IE"},  {"a~IN", "a=IN"},
                           {"a~web", "a=web"}, {"a~nul", "null"}, {"a~summ", "sum"}, {"a~avg", "mean"}};
  for (const auto& [typed, meant] : cases) EXPECT_THAT(refusal_of(typed), EndsWith("did you mean '" + meant + "'?"));
}

TEST(Slips, AnyNoteOffersALiteralSpellingWithTheSameMeaning) {
  const std::vector<std::string_view> pieces = split(
      "=/==/<>/'/\"/(/)/[/]/,/ /&/|/~/~or~/~and~/~in~/~glob~/~prefix~/ like /not /%/*/\\/id/x/null/.isin/%2", "/");
  std::mt19937 random(1);
  size_t notes = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string name = "id";
    for (size_t left = 1 + random() % 8; left > 0; --left) name += pieces[random() % pieces.size()];
    const std::string note = refusal_of(name).empty() ? note_on(name) : "";
    if (note.empty() || note.find("'\\''") != std::string::npos) continue;
    ++notes;
    ASSERT_TRUE(parse_filter(literal_in(note)) == parse_filter(name)) << note;
    ASSERT_EQ(note_on(literal_in(note)), "") << note;
  }
  EXPECT_GT(notes, 100);
}

}  // namespace
}  // namespace parquetfs::views
