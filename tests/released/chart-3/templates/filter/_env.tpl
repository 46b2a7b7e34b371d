{{/*
True if a container had a variable among `keys` with a value, and no container has that variable and value any more.
The loops cost at most `budget`.

Most releases change no variable. Comparing the containers' `env` lists whole tells that for less than a
loop over the variables costs.
*/}}
{{- define "rollout-guard.filter.env" -}}
{{- $mostContainers := 20 }}
{{- $mostVariables := 300 }}
{{- $lookUpsCost := 40 }}
{{- $containerCost := 10 }}
{{- $isMarker := include "rollout-guard.filter.isMarker" (dict "name" "variable.name" "keys" .keys) | fromJson }}
{{- /* At worst every variable is a marker, and is looked for in every container and among all variables. */}}
{{- $variableCost := add $lookUpsCost $isMarker.cost (mul $mostContainers $containerCost) $mostVariables }}
{{- $limit := min $mostVariables (div .budget $variableCost) }}
{{- $envLists := "map(container, type(container) == map && type(container.?env.orValue(null)) == list, container.env)" -}}
(request.kind.kind != 'ReplicaSet' || request.kind.?group.orValue('') != 'apps') &&
  [{{ include "rollout-guard.filter.containers" "oldObject" | indent 3 | trim }}].exists(oldContainers,
  [{{ include "rollout-guard.filter.containers" "object" | indent 3 | trim }}].exists(newContainers,
    size(oldContainers) > {{ $mostContainers }} || size(newContainers) > {{ $mostContainers }} ? oldContainers != newContainers :
    [oldContainers.{{ $envLists }}].exists(oldEnvs,
    [newContainers.{{ $envLists }}].exists(newEnvs,
      oldEnvs != newEnvs && (
        [oldEnvs, newEnvs].exists(envs, envs.map(env, size(env)).sum() > {{ $limit }}) ||
        oldEnvs.exists(env, !(env in newEnvs) && env.exists(variable,
          type(variable) == map && type(variable.?name.orValue(null)) == string &&
          {{- $isMarker.test | nindent 10 }} &&
          variable.?value.orValue('') != '' &&
          !newEnvs.exists(newEnv, variable in newEnv))))))))
{{- end }}

{{/* The containers and init containers of `object` or `oldObject`, as one list. */}}
{{- define "rollout-guard.filter.containers" -}}
{{- $lists := list }}
{{- range $field := list "containers" "initContainers" }}
{{- $path := print "spec.template.spec." $field }}
{{- $lookUp := print $ (include "rollout-guard.filter.path" $path) }}
{{- $lists = append $lists (printf "(type(%s.orValue(null)) == list ? %s.%s : [])" $lookUp $ $path) }}
{{- end }}
{{- join " +\n" $lists }}
{{- end }}
