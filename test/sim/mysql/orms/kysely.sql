-- Recorded from Kysely 0.27: a schema, then the statements of one connection.
create table users (id serial primary key, email varchar(40) not null unique, name text, hits int default 0);
create table posts (id int primary key auto_increment, user_id bigint unsigned, body text);

insert into `users` (`email`, `name`) values ('a', 'A'), ('b', default);
insert into `posts` (`user_id`, `body`) values (1, 'x');
insert ignore into `users` (`email`) values ('a');
insert into `users` (`email`) values ('a') on duplicate key update `name` = 'n';
replace into `users` (`id`, `email`) values (2, 'b');
update `users` set `hits` = `hits` + 1 where `id` = 1;
select `id`, (select cast(coalesce(json_arrayagg(json_object('id', `agg`.`id`, 'body', `agg`.`body`)), '[]') as json) from (select `id`, `body` from `posts` where `user_id` = `users`.`id`) as agg) as `posts`, (select json_object('id', `obj`.`id`) from (select `id` from `posts` where `user_id` = `users`.`id`) as obj) as `one` from `users`;
select * from `users` where (`id`, `email`) in ((1, 'a'));
with `c` as (select * from `users`) select * from `c`;
delete from `users` where `id` = 2;
set transaction isolation level serializable;
begin;
select * from `users` where `id` = 1 for update;
commit;
