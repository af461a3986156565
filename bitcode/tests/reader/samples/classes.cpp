#include <map>
#include <stdexcept>
#include <string>

struct Shape {
  virtual ~Shape() = default;
  virtual double area(int scale) const = 0;
  char tag;
  long id;
};

struct Square : Shape {
  double area(int scale) const override;
};

double Square::area(int scale) const try {
  std::map<std::string, int> sizes{{"side", scale}};
  return sizes.at("side") * 2.5;
} catch (const std::out_of_range &) {
  throw std::runtime_error("no side");
}
