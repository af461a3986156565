export { kind } from "dual";
