create table items(id integer primary key, name text, kind int, price real);
with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < 600)
insert into items select n, printf('item %x', n * 7919 % 1009), n % 7, n * 37 % 101 / 8.0 from numbers;
create index by_name on items(name);
select kind, count(*), avg(price), max(name) from items group by kind order by 3;
begin;
delete from items where name like '%a%';
select count(*) from items;
rollback;
select a.id, b.id from items a join items b on a.name = b.name || '0' order by 1 limit 3;
select id, sum(price) over (order by id rows 2 preceding) from items limit 4;
select json_group_array(kind), date('2024-02-28', '+2 days'), 1e308 * 10 from items where id < 5;
pragma integrity_check;
insert into items(id) values (1);
